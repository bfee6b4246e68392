"""The shell around the engine: the process, its sockets, its clock and its files."""
