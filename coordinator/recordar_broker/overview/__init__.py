"""Bounded summaries of the log and the memory, for people to look at."""
