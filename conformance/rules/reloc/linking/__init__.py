"""All the rules of this area are about links."""
