"""Results to text, JUnit, Markdown, charts and notebooks. Reads the results file and nothing else."""
