"""Miqyas beside its alternatives, in one run, at equal dtype and threads, with the results compared."""
