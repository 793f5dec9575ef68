"""Minimal pairs: reading them from tables, and building them from treebanks."""
