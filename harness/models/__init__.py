"""Everything that needs weights, a tokenizer or a server."""
