"""The broker: the one process that writes a store, and answers for it."""
