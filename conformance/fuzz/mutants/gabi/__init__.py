"""Damage for the gabi rules to catch."""
