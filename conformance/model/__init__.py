"""Rules, their subjects, results and the results file."""
