"""What the options and scripts of a link ask for."""
