"""Two models' answers to the same questions, set against each other."""
