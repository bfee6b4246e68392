"""Connecting agents' hosts to Recordar, disconnecting them, and checking the connection."""
