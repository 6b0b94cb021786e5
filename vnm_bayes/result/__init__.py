"""The result of a fit, with its uncertainty and flags."""
