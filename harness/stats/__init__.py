"""Intervals, null distributions, paired tests and verdicts."""
