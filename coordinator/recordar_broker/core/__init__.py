"""What all of the domain shares: the state, and the registry of rules. No I/O, no clock."""
