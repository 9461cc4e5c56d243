"""For each notebook: its answer, and the frames that its cells select from, pivot and plot."""
