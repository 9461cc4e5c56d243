"""What a case states about its own output."""

from conformance.model.area import Area

AREA = Area(__name__, concerns=lambda _: False)
