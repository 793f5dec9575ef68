"""The multiple-choice audit."""
