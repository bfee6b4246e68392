"""The append-only log: its records, its interface, and LMDB behind it."""
