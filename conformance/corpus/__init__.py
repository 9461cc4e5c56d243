"""Reading and building cases, and fetching real binaries."""
