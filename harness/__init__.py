"""Miqyas: does a score reflect the model, or the way it was measured?"""
