"""Real binaries, fetched from registries."""
