"""Optimisation over the curves that a shape allows."""
