"""The vocabulary that every package shares: kinds of evaluation, their checks, claims and records."""
