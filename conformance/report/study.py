"""What a study's account is made of. The same blocks become a mail's text and a notebook's cells."""

import importlib
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from conformance.base import errors
from conformance.model.products import public_version
from conformance.model.records import Measurement, Run
from conformance.report.digest import Digest
from conformance.report.escape import without_folders

_SUBJECT_LABELS = ("benchmark", "consumer", "compiler", "form", "at")
FAILURES = {
    "error": "the linker refuses the link",
    "crash": "the linker crashes",
    "timeout": "the linker does not finish",
    "n/a": "the linker lacks a feature that this link needs",
}


@dataclass
class Heading:
    text: str


@dataclass
class Table:
    header: Sequence[str]
    """A newline in a title stacks names."""
    rows: Sequence[Sequence[object]]
    keys: int = 1
    """How many columns name a row. They are repeated if the table has to be split."""


@dataclass
class Terms:
    """A list of definitions."""

    meanings: Mapping[str, str]
    verbose: bool = False
    """In mail, only with -v."""


Block = str | Heading | Table | Terms
Blocks = Iterator[Block]


@dataclass
class Trial:
    """One run of one study."""

    name: str
    run: Run
    measurements: list[Measurement] = field(default_factory=list)
    read: list[Measurement] = field(default_factory=list, repr=False)
    """Those that were asked for, so that a page can say where its figures are from."""

    @property
    def parameters(self) -> dict[str, str]:
        return dict(self.run.settings.get("studies", {}).get(self.name, {}))

    def of(self, what: str, **labels: Any) -> list[Measurement]:
        """The study's own measurements called `what` that have a value and these labels."""
        return self.named(f"{self.name}.{what}", **labels)

    def named(self, name: str, **labels: Any) -> list[Measurement]:
        found = (m for m in self.measurements if m.name == name and m.value is not None)
        chosen = [m for m in found if all(m.labels.get(key) == value for key, value in labels.items())]
        self.read += chosen
        return chosen

    def gaps(self, *names: str) -> Blocks:
        """Why the study, or the named parts of it, gave no value."""
        subjects: dict[str, list[str]] = {}
        for missing in self.measurements:
            if missing.value is None and missing.name in (names or (self.name,)):
                subject = " ".join(str(missing.labels[key]) for key in _SUBJECT_LABELS if key in missing.labels)
                subjects.setdefault(missing.note or "no reason is recorded", []).append(subject)
        for reason, named in subjects.items():
            which = f" ({listed(filter(None, named))})" if any(named) else ""
            yield f"Not measured{which}: {without_folders(reason.removeprefix('not measured: '))}."


def last_trial(digest: Digest, name: str) -> Trial | None:
    for run in reversed(digest.runs):
        if name in run.settings.get("studies", {}):
            return Trial(name, run, [m for m in digest.measurements if m.run == run.run])
    return None


def shown_trial(digest: Digest, name: str) -> Trial | None:
    """The last one, with the parts that it lacks from the reference measurement."""
    borrowed = [m for m in digest.measurements if m.run in digest.references and m.name.startswith(f"{name}.")]
    reference = next((run for run in digest.references.values() if name in run.settings.get("studies", {})), None)
    if (own := last_trial(digest, name)) is None:
        # A benchmark of this run may have measured one of its parts.
        parts = [m for m in digest.measurements if m.name.startswith(f"{name}.")]
        return Trial(name, reference, parts) if reference else None
    filled = {(m.name, m.labels.get("consumer")) for m in borrowed}
    kept = [m for m in own.measurements if m.value is not None or (m.name, m.labels.get("consumer")) not in filled]
    return Trial(name, own.run, kept + borrowed)


def module_of(name: str) -> Any:
    return importlib.import_module(f"conformance.report.areas.study_{name.replace('-', '_')}")


def account(trial: Trial) -> Blocks:
    module = module_of(trial.name)
    yield Heading(module.TITLE)
    if text := module.answer(trial):
        yield text
    yield from trial.gaps()
    for section in module.SECTIONS:
        yield from section(trial)
    yield from provenance(trial)


def provenance(trial: Trial) -> Blocks:
    run = trial.run
    yield Heading("How this was made")
    own = [m for m in trial.measurements if m.name.startswith(trial.name + ".")]
    used = {(role, m.labels.get(role)) for m in own for role in ("linker", "assembler")}
    versions = {
        t["name"]: public_version(t.get("version") or "no version given")
        for t in run.tools
        if (t["role"], t["name"]) in used
    }
    versions |= {str(m.labels["tool"]): str(m.value) for m in trial.of("tool")}
    facts = {
        "command": shlex.join(map(without_folders, run.command)),
        "parameters": " ".join(f"{key}={value}" for key, value in trial.parameters.items()),
        "elfconform": f"{run.version}, {run.started}, on {run.host.get('machine')}",
    }
    yield Terms({key: value for key, value in facts.items() if value} | versions)


def by_linker(title: str, cells: Iterable[Measurement], row: str = "row") -> Table:
    """A row for each value of the label `row`. Linkers that agree in every row share a column."""
    columns: dict[str, dict[str, str]] = {}
    names: dict[str, None] = {}
    for cell in cells:
        names[cell.labels[row]] = None
        columns.setdefault(cell.labels["linker"], {})[cell.labels[row]] = str(cell.value)
    alike: dict[tuple[str, ...], list[str]] = {}
    for linker, column in columns.items():
        alike.setdefault(tuple(column.get(name, "n/a") for name in names), []).append(linker)
    rows = [[name, *(column[at] for column in alike)] for at, name in enumerate(names)]
    return Table([title, *("\n".join(linkers) for linkers in alike.values())], rows)


def legend(meanings: Mapping[str, str], cells: Iterable[Measurement]) -> Terms:
    """The meanings of the words that these cells use."""
    used = {word for cell in cells for word in str(cell.value).split(", ")}
    return Terms({word: meaning for word, meaning in meanings.items() if word in used})


def messages(cells: Iterable[Measurement], *keys: str) -> Terms:
    """What each linker printed, once for each way in which its links ended."""
    first: dict[tuple[str, object], Measurement] = {}
    for cell in cells:
        if cell.note:
            first.setdefault((cell.labels["linker"], cell.value), cell)
    titled = {", ".join(str(c.labels[key]) for key in ("linker", *keys)): c.note for c in first.values()}
    return Terms(titled, verbose=True)


def each(cells: Iterable[Measurement], label: str) -> list[str]:
    return list(dict.fromkeys(cell.labels[label] for cell in cells))


def listed(names: Iterable[object]) -> str:
    return errors.listed(list(dict.fromkeys(map(str, names)))) or "none"
