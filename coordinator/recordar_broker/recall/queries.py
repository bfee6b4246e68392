"""Answers that find entries."""
