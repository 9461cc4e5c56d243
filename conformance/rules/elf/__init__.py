"""Files too damaged to read."""
