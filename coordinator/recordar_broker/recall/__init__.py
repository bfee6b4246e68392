"""Finding entries: the inverted index, ranking, the link graph and the briefing."""
