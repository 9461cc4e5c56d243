"""`build`: every link of a build, judged by a resident pool."""
