"""Sampling, signing and libdw."""
