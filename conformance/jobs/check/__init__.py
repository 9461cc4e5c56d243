"""`check`: files, folders and packages."""
