"""32-bit Arm: A32 and Thumb."""
