"""What every other package may use: errors, ELF's numbers, places on disk, and writing files safely."""
