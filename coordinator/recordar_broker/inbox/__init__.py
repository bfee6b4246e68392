"""What each session has yet to be told: messages, conflicts and losses."""
