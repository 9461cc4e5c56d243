"""elfconform: a conformance suite for ELF toolchains.

The names in `__all__` are the public API, described in docs/api.md. Everything else may change.
"""

import importlib
from typing import TYPE_CHECKING

from conformance.version import __version__

if TYPE_CHECKING:
    from conformance.api import check
    from conformance.errors import UserError
    from conformance.formats.cursor import Malformed
    from conformance.formats.sframe import read_sframe
    from conformance.model.results_file import read_results

__all__ = ["Malformed", "UserError", "__version__", "check", "read_results", "read_sframe"]

_HOMES = {
    "Malformed": "formats.cursor",
    "UserError": "errors",
    "check": "api",
    "read_results": "model.results_file",
    "read_sframe": "formats.sframe",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
