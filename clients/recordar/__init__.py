"""Recordar: one shared memory and one live view for coding agents."""
