"""Discarding and combining sections."""
