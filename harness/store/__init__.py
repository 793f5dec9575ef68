"""Content-addressed states, replies and analyses on disk."""
