"""Tables in a link."""
