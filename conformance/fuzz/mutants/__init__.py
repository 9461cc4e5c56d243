"""Mutators, one file or folder for each area. Each plants one defect that one rule must catch."""
