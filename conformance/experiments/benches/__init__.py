"""Benchmarks, one file for each. `elfconform bench` finds them here."""
