"""What is proved, refuted or undecided."""
