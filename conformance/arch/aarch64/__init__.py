"""64-bit Arm, in both byte orders. Instructions are little-endian in both."""
