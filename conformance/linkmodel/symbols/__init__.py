"""Which definition each name and version may get, whether it is exported, and whether it can be interposed."""
