"""Curves, shapes, assumptions, the likelihood and the prior."""
