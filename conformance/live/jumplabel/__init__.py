"""Patching sites, in an emulator and in a booted kernel."""
