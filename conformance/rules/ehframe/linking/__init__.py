"""Rules that need a link's inputs."""
