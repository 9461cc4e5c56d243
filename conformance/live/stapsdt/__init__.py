"""Uprobes and tracers."""
