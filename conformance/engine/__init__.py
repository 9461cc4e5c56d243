"""What all jobs share: running rules, selection, the gate, executors and shards."""
