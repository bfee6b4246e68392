"""Notices edits in the worktrees of one clone, and asks git whether they would merge."""
