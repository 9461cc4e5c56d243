"""The proposal studies. Each declares itself with `conformance.experiments.study.study`."""
