"""Several machines on one log: PostgreSQL holds it, and each broker keeps a copy in LMDB."""
