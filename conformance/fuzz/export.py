"""`fuzz --export`: the file mutants as test vectors for other tools. docs/fuzzing.md describes the manifest."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance.base.errors import UserError
from conformance.base.output_folder import OutputFolder
from conformance.base.outputs import replace_file
from conformance.engine.runs import describe_rule
from conformance.engine.selection import Selection
from conformance.fuzz.mutation import Mutator
from conformance.fuzz.witnesses import file_mutators, judge_bytes, seed_bytes, some_mutants
from conformance.model.options import Options
from conformance.model.records import Result
from conformance.model.vocabulary import Outcome
from conformance.rules import catalogue
from conformance.version import __version__

FORMAT = 1
MANIFEST = "manifest.json"
MUTANTS_PER_MUTATOR = 3


def export_mutants(folder: Path, selection: Selection, seed: int = 0) -> int:
    """Returns how many mutants it wrote."""
    chosen = file_mutators(selection)
    if not chosen:
        raise UserError("no selected rule has a mutant that is a file")
    output = OutputFolder(folder)
    output.refuse_foreign([MANIFEST])
    with output.staged() as stage:
        return _export(stage, chosen, seed)


def _export(folder: Path, chosen: Sequence[Mutator], seed: int) -> int:
    entries = [entry for mutator in chosen for entry in _entries(folder, mutator, seed)]
    manifest = {
        "format": FORMAT,
        "generator": f"elfconform {__version__}",
        "seed": seed,
        "rules": {mutator.rule: describe_rule(catalogue()[mutator.rule]) for mutator in chosen},
        "mutants": entries,
    }
    _write(folder, MANIFEST, json.dumps(manifest, indent=1).encode() + b"\n")
    return len(entries)


def _entries(folder: Path, mutator: Mutator, seed: int) -> Iterator[dict[str, object]]:
    origin, clean = mutator.seed, seed_bytes(mutator.seed)
    twin = f"clean/{origin.case.replace('/', '.')}.{origin.file}.{_digest(clean)[:8]}.elf"
    _write(folder, twin, clean)
    before = {result.rule for result in _failures(clean, mutator.options)}
    for number, data in enumerate(some_mutants(mutator, MUTANTS_PER_MUTATOR, seed), 1):
        name, after = f"{mutator.name}-{number}", _failures(data, mutator.options)
        caught = next((result for result in after if result.rule == mutator.rule), None)
        if caught is None:
            raise UserError(f"a fault in elfconform: {mutator.rule} misses the mutant {name} of seed {seed}")
        _write(folder, f"mutants/{name}.elf", data)
        yield {
            "id": name,
            "file": f"mutants/{name}.elf",
            "sha256": _digest(data),
            "clean": twin,
            "clean_sha256": _digest(clean),
            "rule": mutator.rule,
            "level": caught.level,
            "cause": caught.cause,
            "defect": mutator.defect,
            "message": caught.message,
            "changes": _changes(clean, data),
            "options": _arguments(mutator.options, catalogue()[mutator.rule].deep),
            "also_fails": sorted({result.rule for result in after} - before - {mutator.rule}),
            "clean_fails": sorted(before),
            "built_by": vars(origin),
        }


def _failures(data: bytes, options: Options) -> list[Result]:
    return [result for result in judge_bytes(data, options) if result.outcome is Outcome.FAIL]


def _changes(clean: bytes, mutant: bytes) -> list[dict[str, object]] | None:
    """None if the file was laid out anew."""
    if len(clean) != len(mutant):
        return None
    changes: list[dict[str, object]] = []
    for differs, run in itertools.groupby(range(len(clean)), key=lambda at: clean[at] != mutant[at]):
        if differs:
            offsets = list(run)
            span = slice(offsets[0], offsets[-1] + 1)
            changes.append({"offset": offsets[0], "clean": clean[span].hex(), "mutant": mutant[span].hex()})
    return changes


def _arguments(options: Options, deep: bool) -> list[str]:
    """For `check`."""
    words = [f"--for={name}" for name in sorted(options.consumers)]
    words += [f"--require={area}{f'={share:g}' if share else ''}" for area, share in options.required.items()]
    words += [f"--param={key}={value}" for key, value in options.parameters.items()]
    words += [f"--jump-table={options.jump_table}"] if options.jump_table else []
    switches = {"--proposals": options.proposals, "--recompute": options.recompute, "--deep": deep}
    return words + [switch for switch, wanted in switches.items() if wanted]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _write(folder: Path, name: str, data: bytes) -> None:
    replace_file(folder / name, data)
