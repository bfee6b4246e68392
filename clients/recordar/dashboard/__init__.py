"""A web page of the swarm and its memory: the SDK as JSON routes, and the page's files."""
