"""`unwind`: a perf recording in, records out. Start at `job.unwind`."""
