"""Simulations that hold the statistics to their targets. See docs/statistics.md."""
