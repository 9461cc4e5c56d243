"""Links by which a build system tries out its tools. They are meant to fail often, and nobody ships them."""

import os
import re

from conformance.jobs.link.invocation import Invocation

_FOLDERS = (
    r"CMakeFiles/(CMakeTmp|CMakeScratch|[\d.]+[\w.-]*/CompilerId\w+)",
    r"meson-private",
    r"\.tmp_\d+",  # kbuild's try-run
    r"conftest\.dir",
    r"\.sconf_temp",
)
_OUTPUTS = (
    r"(lib)?conftest(\.\w+)?",
    r"cmTC_\w+",
    r"_cgo_\.o",  # cgo learns its imports from this link
    r"flag_check",  # Rust's cc crate
)
_PROBE = re.compile(rf"/({'|'.join(_FOLDERS)})/|/({'|'.join(_OUTPUTS)})$|^/dev/null$")
# Go's linker tries each flag on a program of this name.
_GO_TRIAL = re.compile(r"/go-link-\d+/a\.out$")


def is_probe(link: Invocation) -> bool:
    output = os.path.normpath(link.folder / link.command.output)
    if _GO_TRIAL.search(output):
        return not any(name.endswith("/go.o") for name in link.command.inputs)
    # Autoconf's first test lets the compiler choose the name.
    is_first_test = link.command.output == "a.out" and (link.folder / "confdefs.h").exists()
    return is_first_test or bool(_PROBE.search(output))
