"""The output, and what a loader makes of it."""
