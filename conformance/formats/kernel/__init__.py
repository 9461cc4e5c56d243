"""What only Linux kernels have: boot images, kallsyms, exports and ORC."""
