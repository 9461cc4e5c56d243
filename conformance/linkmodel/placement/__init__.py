"""Where each input section is in the output."""
