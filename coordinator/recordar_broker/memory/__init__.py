"""Entries: saving, merging, forgetting and showing them."""
