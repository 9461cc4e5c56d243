"""`link`: a link of a real build."""
