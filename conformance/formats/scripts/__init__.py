"""Linker scripts, version scripts and dynamic lists, after GNU ld's manual and LLD's notes on where it differs."""
