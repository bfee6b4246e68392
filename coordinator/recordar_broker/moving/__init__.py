"""Imports and exports: what a note from outside does to the entry with its key."""
