"""USDT probes: whether each will fire, at the right place, for each tracer."""
