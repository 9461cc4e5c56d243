"""Bytes to values, with no judgement."""
