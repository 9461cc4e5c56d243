"""Finds the cases in folders."""

from collections.abc import Iterable
from pathlib import Path

from conformance.base.errors import UserError
from conformance.base.places import CORPUS
from conformance.cases.case import SUFFIXES, Case, parse_case
from conformance.cases.variants import variants
from conformance.formats.text import read_text


def load_cases(folders: Iterable[Path] = (CORPUS / "cases",)) -> tuple[list[Case], list[str]]:
    """The cases in some folders or files, and an error for each file that is not a valid case."""
    cases: list[Case] = []
    errors = []
    for folder in folders:
        if not folder.exists():
            raise UserError(f"{folder}: no such file or folder")
        found = [folder] if folder.is_file() else sorted(p for p in folder.rglob("*") if p.suffix in SUFFIXES)
        for path in found:
            name = path.stem if path == folder else path.relative_to(folder).with_suffix("").as_posix()
            try:
                cases += variants(parse_case(read_text(path), name, path))
            except UserError as error:
                errors.append(str(error))
    return cases, errors
