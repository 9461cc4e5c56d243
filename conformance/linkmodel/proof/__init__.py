"""Translation validation of a link: finds an address for each input section, and checks every relocation there.

A guess may place a section, but only what no placement can explain is refuted. docs/reloc.md has the method.
"""
