"""The files of a link, the archive members that it takes, and their sections, symbols and relocations."""
