"""The memory as a file. The same entries always give the same bytes."""
