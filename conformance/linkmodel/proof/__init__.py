"""Translation validation of a link: finds an address for each input section, and reads every relocation there.

A guess may place a section, but only what no placement can explain is refuted. Nothing outside the model uses this.
"""
