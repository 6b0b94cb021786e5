"""Simulated answers, and what is built on them: bootstraps and studies of coverage."""
