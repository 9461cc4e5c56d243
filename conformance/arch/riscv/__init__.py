"""RISC-V. A difference of two labels takes a pair of relocations, because the linker may relax code."""
