"""One folder for each kind of work: subjects in, records out."""
