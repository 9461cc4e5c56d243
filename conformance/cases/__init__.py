"""The case format, and building a case with one toolchain."""
