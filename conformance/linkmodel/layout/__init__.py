"""Holds the output's layout against scripts and options.

Nothing is laid out here. Each statement is evaluated from where the output has what came before, so one wrong value
gives one finding. Where linkers may differ there is a set of answers, and any of them passes.
"""
