"""Agents on other machines: the TCP door, and who may come through it."""
