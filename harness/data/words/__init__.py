"""Words with their labels, from tables and treebanks."""
