"""What a link may discard, and what it must keep."""
