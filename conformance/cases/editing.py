"""The variants in which a case's program goes through a post-processor, and is compared and run again."""

import shlex
from dataclasses import replace

from conformance.cases.case import Case
from conformance.cases.steps import Command
from conformance.model.roles import Role

_EDITED = "edited"
_RUN_PATH = "$ORIGIN:/opt/some/long/path/to/the/libraries"
_COPY = "cp {0} edited"
_STEPS = {
    "strip": ["strip {0} -o edited"],
    "objcopy": ["objcopy --compress-debug-sections --add-section .extra={0} {0} edited"],
    "llvm-strip": ["llvm-strip {0} -o edited"],
    "llvm-objcopy": ["llvm-objcopy --compress-debug-sections --add-section .extra={0} {0} edited"],
    "patchelf": [_COPY, f"patchelf --set-rpath {_RUN_PATH} edited", "patchelf --add-needed libm.so.6 edited"],
    "dwz": [_COPY, "dwz edited"],
    "debugedit": [_COPY, "debugedit --base-dir . --dest-dir /usr/src/debug/a-package edited"],
    "lief": [f"lief {{0}} runpath={_RUN_PATH} needed=libm.so.6 -o edited"],
}
EDITORS = tuple(_STEPS)
FOR_DYNAMIC_FILES = ("patchelf", "lief")
_RULES = (
    "program.meaning-kept",
    "program.runs-as-stated",
    "gabi.segments-loadable",
    "gabi.dynamic-tags-complete",
    "gabi.hash-finds-every-symbol",
    "gabi.dynamic-relocations-writable",
    "gabi.tls-template-described",
    "ehframe.search-table-right",
)


def edited(case: Case, editor: str, output: str) -> Case:
    steps = (shlex.split(step.format(output)) for step in _STEPS[editor])
    edits = [Command(Role(role), tuple(words)) for role, *words in steps]
    runs = [one for one in case.commands if one.role is Role.RUN and one.words[0] == output]
    again = [replace(one, words=(_EDITED, *one.words[1:])) for one in runs]
    return replace(
        case,
        id=f"{case.id}+{editor}",
        title=f"After {editor}: {case.title}",
        commands=(*case.commands, *edits, *again),
        rules=_RULES,
        names_rules=True,
        compile=("-g", "-fdebug-prefix-map=/=./", *case.compile),
        statements=(),
        judge=(_EDITED,),
        show=(),
        upstream=(),
    )
