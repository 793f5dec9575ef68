"""A new model against a baseline on the same data, and the gate on their difference."""
