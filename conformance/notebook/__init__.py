"""The front end for notebooks: results that display themselves, the `%%case` magic, and the picture of a link."""
