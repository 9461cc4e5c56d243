"""Jump labels: the table, its sites and keys, and what linking and patching do to them."""
