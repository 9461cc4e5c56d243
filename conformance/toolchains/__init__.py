"""Finding, provisioning, probing and running tools."""
