"""Subjects in, results out: scans, cases and benchmarks."""
