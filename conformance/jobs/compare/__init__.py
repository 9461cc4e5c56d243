"""`elfconform compare`: two files that users name."""
