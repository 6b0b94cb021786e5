"""Lotteries, choices, and the tables that they come from."""
