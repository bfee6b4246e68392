"""`recordar hook HOST`: what an agent's host runs as a session starts, edits and ends."""
