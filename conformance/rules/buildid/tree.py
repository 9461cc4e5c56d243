"""`.build-id/xx/rest` trees."""

import os
import re
from typing import Any

from conformance.formats.buildid import id_notes
from conformance.formats.containers import HEAD_SIZE, reader_for
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.model.citations import consumer
from conformance.model.finding import Finding, Findings, fail, not_checked, ok
from conformance.model.rule import set_rule, symlink_facts
from conformance.model.subjects import FileSet, Symlink
from conformance.model.vocabulary import Blame, Level
from conformance.rules.buildid._shared import DEBUG_FILES
from conformance.rules.buildid.identity import absolute, identities, open_regular, under_each_root

TREE_LINK = "buildid.tree-link"
# rpm numbers the links of further files with one id.
_TREE_PATH = r"/\.build-id/([0-9a-fA-F]{2})/([0-9a-fA-F]+)(?:\.\d+)?(?:\.debug)?(?:\.\d+)?$"


def _spelt_id(path: str) -> str | None:
    match = "/.build-id/" in path and re.search(_TREE_PATH, path)
    return match[1] + match[2] if match else None


@symlink_facts(TREE_LINK)
def tree_link(link: Symlink) -> dict[str, Any] | None:
    path = absolute(link.name, on_disk=link.path is not None)
    if (spelt := _spelt_id(path)) is None:
        return None
    fact: dict[str, Any] = {"spelt": spelt, "target": link.target}
    if link.path is None:
        return fact
    places = under_each_root(path, link.target) if link.target.startswith("/") else [path]
    place = next(filter(os.path.exists, places), None)
    return fact | ({"ids": _ids_at(place)} if place else {"dangles": True})


def _ids_at(path: str) -> list[str] | None:
    """None if that cannot be told, as for a compressed module."""
    try:
        return [note.descriptor.hex() for note in id_notes(open_regular(path))[:4]]
    except Malformed:
        return None if os.path.isfile(path) and reader_for(Contents.of_path(path).head(HEAD_SIZE), path) else []
    except OSError:
        return None


@set_rule(
    "buildid.tree-path-spells-id",
    Level.ERROR,
    DEBUG_FILES,
    breaks="a look-up by id finds nothing, or a file that the debugger then rejects",
    consumers=("gdb", "elfutils", "systemtap", "rpm"),
)
def tree_path_spells_id(files: FileSet) -> Findings:
    """A `.build-id/xx/rest` path leads to a file whose id it spells.

    Debuggers turn an id into this path, in lower case, with `.debug` for the debug file. An absolute
    link in an unpacked tree is followed inside that tree first. rpm's debug packages also link to the
    program, which is in another package; when only such a link dangles, that is a note.
    """
    # Links on disk were followed when they were met. Those in packages are followed here.
    unfollowed = [link for _, link in files.facts(TREE_LINK) if "ids" not in link and "dangles" not in link]
    names, spelt_ids = {os.path.basename(link["target"]) for link in unfollowed}, {link["spelt"] for link in unfollowed}
    by_path: dict[str, str] = {}
    known_ids = set()
    for file in identities(files):
        if spelt := _spelt_id(file.path):
            yield _judged(file.name, "it", spelt, [file.id] if file.id else [])
        if os.path.basename(file.path) in names:
            by_path[file.path] = file.id
        if file.id in spelt_ids:
            known_ids.add(file.id)
    for name, link in files.facts(TREE_LINK):
        what = f"its target {link['target']}"
        if link.get("dangles"):
            yield _dangling(name, f"{what} does not exist", Level.ERROR)
        elif link.get("ids") is not None:
            yield _judged(name, what, link["spelt"], link["ids"])
        elif "ids" in link:
            yield not_checked(f"{what} is compressed or cannot be read", cause="unreadable", subject=name)
        elif target := next(filter(by_path.__contains__, _member_paths(name, link["target"])), None):
            yield _judged(name, what, link["spelt"], [by_path[target]] if by_path[target] else [])
        elif link["spelt"] in known_ids:
            # The target may be a further link, of which nothing was noted.
            yield not_checked(f"{what} is no ELF file of its package", cause="elsewhere", subject=name)
        else:
            yield _dangling(name, f"{what} is not in its package, and no checked file has that id", Level.WARNING)


def _member_paths(name: str, target: str) -> list[str]:
    """What a link in a package may mean."""
    path = absolute(name, on_disk=False)
    if target.startswith("/"):
        return list(under_each_root(path, target))
    package, _, member = path.rpartition("!")
    return [f"{package}!{os.path.normpath(os.path.join(os.path.dirname(member), target))}"]


def _dangling(name: str, message: str, level: Level) -> Finding:
    to_program = "debug/.build-id/" in name and ".debug" not in os.path.basename(name)
    return fail(message, cause="dangling", level=Level.NOTE if to_program else level, subject=name)


def _judged(name: str, what: str, spelt: str, found: list[str]) -> Finding:
    if spelt in found:
        return ok()
    if spelt.lower() in found:
        return fail("the path has upper-case digits; debuggers look in lower case", cause="upper-case", subject=name)
    has = f"id {found[0]}" if found else "no id"
    return fail(f"the path spells {spelt}, but {what} has {has}", cause="wrong-id", subject=name)


@set_rule(
    "buildid.tree-link-has-one-owner",
    Level.NOTE,
    consumer("rpm, which refuses to install two packages that differ at one path"),
    breaks="the second package cannot be installed beside the first",
    remedy="build the packages with `%define _build_id_links none`, or let them share the program",
    consumers=("rpm",),
    blame=Blame.PRODUCER,
)
def tree_link_has_one_owner(files: FileSet) -> Findings:
    """No two packages have one `.build-id` link with different targets.

    That happens when both bundle the same prebuilt program. The packages may never be meant for one machine, so this
    is a note; `--for rpm` makes it an error.
    """
    owners: dict[str, tuple[str, str]] = {}
    for name, link in files.facts(TREE_LINK):
        package, _, member = name.rpartition("!")
        if package:
            path = os.path.normpath(f"/{member}").lstrip("/")
            other, target = owners.setdefault(path, (package, link["target"]))
            message = f"it leads to {link['target']}, but {other} has the same link to {target}"
            yield ok() if other == package or target == link["target"] else fail(message, subject=name)
