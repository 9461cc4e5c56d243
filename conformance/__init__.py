"""elfconform: a conformance suite for ELF toolchains."""

__version__ = "0.1.0"
