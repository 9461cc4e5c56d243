"""64-bit Power."""
