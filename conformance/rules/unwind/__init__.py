"""Rules about perf recordings, the binaries in them, and readers of their registers."""

from conformance.model.area import Area

AREA = Area(__name__, concerns=lambda _: False)
