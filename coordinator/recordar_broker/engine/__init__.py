"""Runs the domain against a log: commits, replays and snapshots. No sockets, no clock."""
