"""`recordar demo`: real agents' processes at work in a scratch repository."""
