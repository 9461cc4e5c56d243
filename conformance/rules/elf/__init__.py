"""Files too damaged to read."""

from conformance.model.area import Area

AREA = Area(__name__)
