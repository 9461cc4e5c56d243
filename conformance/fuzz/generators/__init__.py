"""Generators of valid inputs for `fuzz`.

Things are drawn independently and refer to each other by names from a small pool. Writing them out drops or
repairs whatever would be invalid, so shrinking can delete any one thing.
"""
