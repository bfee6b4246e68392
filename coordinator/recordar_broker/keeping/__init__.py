"""Looking after the store: erasure, reverts, checks, backups and repairs."""
