"""The link proof: every kept reference still reaches what it named."""

from conformance.model.area import Area

AREA = Area(__name__, concerns=lambda _: False)
