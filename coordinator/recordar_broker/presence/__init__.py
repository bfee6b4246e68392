"""Who is at work, on which files, and where they meet."""
