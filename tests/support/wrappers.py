"""Linkers that misbehave in one way each."""

from tests.support import pinned

RETAIN_CASE = "gabi/retain-through-partial-link"


def script(folder, body, name="wrapper"):
    """A shell script in which $LD is a good linker."""
    path = folder / name
    path.write_text(f'#!/bin/sh\nLD="{pinned("gnu-ld-2.46.1")}"\n{body}\n')
    path.chmod(0o755)
    return path


FAITHFUL = 'exec "$LD" "$@"'
SWALLOWS_GC = 'for word; do shift; [ "$word" = --gc-sections ] || set -- "$@" "$word"; done\n' + FAITHFUL
DROPS_RETAINED = """
"$LD" "$@" || exit
for output; do :; done
[ ! -f "$output" ] || sed -i 's/<KEEP-ME>/........./' "$output"
"""


def on_partial_input(action):
    """Does `action` in place of the case's second link, and is faithful in every probe."""
    return f'case "$*" in *"mid.o -o out"*) {action};; esac\n{FAITHFUL}'
