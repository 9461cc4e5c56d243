"""Linkers with one fault each: wrappers that edit a real linker's options, inputs or output. For x86-64."""
