"""The proposal studies. Each declares itself with `conformance.engine.study.study`."""
