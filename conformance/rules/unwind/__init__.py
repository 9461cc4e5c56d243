"""Rules about perf recordings, the binaries in them, and readers of their registers."""
