"""Benchmarks and studies, with the inputs that only they need."""
