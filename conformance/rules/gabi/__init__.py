"""Discarding and combining sections."""

from conformance.model.area import Area

AREA = Area(__name__)
