"""elfconform: a conformance suite for ELF toolchains.

The names in `__all__` are the public API, described in docs/api.md. Everything else may change.
"""

import importlib
from typing import TYPE_CHECKING, Any

from conformance.version import __version__

if TYPE_CHECKING:
    from conformance.api import check, compare, link, read_results, run
    from conformance.base.errors import UserError
    from conformance.formats.cursor import Malformed
    from conformance.formats.sframe import read_sframe
    from conformance.notebook.results import Results

__all__ = [
    "Malformed",
    "Results",
    "UserError",
    "__version__",
    "check",
    "compare",
    "link",
    "load_ipython_extension",
    "read_results",
    "read_sframe",
    "run",
]

_HOMES = {
    "Malformed": "formats.cursor",
    "Results": "notebook.results",
    "UserError": "base.errors",
    "check": "api",
    "compare": "api",
    "link": "api",
    "read_results": "api",
    "run": "api",
    "read_sframe": "formats.sframe",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext conformance` calls this, to get the `%%case` magic."""
    magic = importlib.import_module(f"{__name__}.notebook.snippet").case_magic
    shell.register_magic_function(magic, "cell", "case")
