"""Generated inputs of benchmarks and studies."""
