"""Linkers that misbehave in one way each."""

from tests.support import elfconform, pinned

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


def run_wrapper(folder, body, *arguments, only=RETAIN_CASE, **keywords):
    """`run` in `folder`, on a linker called `dev`. With no `body`, the script stays as it is."""
    pinned("gnu-as-2.46.1")
    linker = script(folder, body) if body else folder / "wrapper"
    tools = ("--linker", f"dev={linker}", "--assembler", "gnu-as-2.46.1")
    return elfconform("run", *tools, "--only", only, *arguments, cwd=folder, **keywords)


CALLS = '.globl _start\n_start: call f\n.ascii "<AFTER-CALL>"\n.section .text.f,"ax"\nf: ret'
BENDS_THE_CALL = """
"$LD" "$@" || exit
for word; do [ "$last" = -o ] && output=$word; last=$word; done
at=$(grep -obaF '<AFTER-CALL>' "$output" 2>/dev/null | head -1 | cut -d: -f1)
[ -z "$at" ] || printf '\\001' | dd of="$output" bs=1 seek=$((at - 4)) conv=notrunc 2>/dev/null
"""
