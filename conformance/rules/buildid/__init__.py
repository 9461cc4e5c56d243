"""Build-ids: the note, who can read it, how linkers compute it, and the files that it ties together."""

from conformance.model.area import Area

AREA = Area(__name__)
