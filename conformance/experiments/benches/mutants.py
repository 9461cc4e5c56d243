"""The same mutants under this suite and under the checkers that a user might pick instead."""

import functools
import re
import shutil
from collections.abc import Callable, Iterator

from conformance.base.errors import UserError
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.fuzz.witnesses import file_mutators, judge_bytes, seed_bytes, some_mutants
from conformance.model.options import Options
from conformance.model.records import Measurement
from conformance.model.vocabulary import Level, Outcome
from conformance.toolchains.find import find_utility, host_target
from conformance.toolchains.manifest import pinned_toolchains
from conformance.toolchains.process import ToolDied, run_tool
from conformance.toolchains.provision import is_installed

Complaints = frozenset[str]

_DIAGNOSTIC = re.compile(r"(?:readelf|readobj)\S*: ((?:warning|error):.*)", re.IGNORECASE)
_ELFLINT_VERDICT = re.compile(r"^(?!No errors$).+", re.MULTILINE)
# Dumpers complain only of what they are asked to decode.
_PEERS = {
    "eu-elflint": (("--gnu-ld",), _ELFLINT_VERDICT),
    "readelf": (("--enable-checks", "--all", "--wide", "--debug-dump=frames"), _DIAGNOSTIC),
    "llvm-readobj": (("--all", "--section-groups", "--notes"), _DIAGNOSTIC),
}


@benchmark("mutants-and-peers")
def mutants_and_peers(bench: Bench) -> Iterator[Measurement]:
    """The file mutants that this suite, eu-elflint, readelf and llvm-readobj catch, and their alarms on clean files."""
    try:
        mutants = {mutator: some_mutants(mutator, 1 if bench.quick else 10) for mutator in file_mutators()}
    except UserError as error:
        raise CannotMeasure(str(error)) from None
    checkers: dict[str, tuple[str, Callable[[bytes, Options], Complaints]]] = {"elfconform": ("", _our_complaints)}
    for name in _PEERS:
        if path := _path_of(name):
            peer = _Peer(bench, name, path)
            checkers[name] = peer.version, peer.complaints
        else:
            yield Measurement("mutants.clean-files-flagged", None, labels={"tool": name}, note="not installed")
    clean = {seed_bytes(mutator.seed): mutator.seed for mutator in mutants}
    for tool, (version, complaints) in checkers.items():
        caught: dict[str, list[bool]] = {}
        for mutator, own in mutants.items():
            usual = complaints(seed_bytes(mutator.seed), mutator.options)
            caught.setdefault(mutator.rule, []).extend(complaints(data, mutator.options) != usual for data in own)
        for area in dict.fromkeys(rule.partition(".")[0] for rule in caught):
            rules = {rule: hits for rule, hits in caught.items() if rule.startswith(f"{area}.")}
            labels = {"tool": tool, "area": area, "of": sum(map(len, rules.values())), "rules": len(rules)}
            labels["rules_caught"] = sum(map(any, rules.values()))
            yield Measurement("mutants.caught", sum(map(sum, rules.values())), "mutants", labels)
        alarms = [found for data in clean if (found := _alarms(complaints(data, Options())))]
        example = max((line for found in alarms for line in sorted(found)), key=_commonness(alarms), default="")
        labels = {"tool": tool, "version": version, "of": len(clean)}
        yield Measurement("mutants.clean-files-flagged", len(alarms), "files", labels, note=example[:120])


def _our_complaints(data: bytes, options: Options) -> Complaints:
    failures = [result for result in judge_bytes(data, options) if result.outcome is Outcome.FAIL]
    return frozenset(f"{result.level}: {result.rule} {result.cause}".strip() for result in failures)


def _alarms(complaints: Complaints) -> Complaints:
    """A note is advice, and is not shown by default."""
    return frozenset(line for line in complaints if not line.startswith(f"{Level.NOTE}: "))


def _commonness(alarms: list[Complaints]) -> Callable[[str], int]:
    return lambda line: sum(line in found for found in alarms)


def _path_of(name: str) -> str | None:
    for toolchain in pinned_toolchains().values():
        if is_installed(toolchain) and (path := toolchain.prefix / "bin" / name).exists() and name.startswith("eu-"):
            return str(path)
    return find_utility(name, host_target()) if name == "readelf" else shutil.which(name)


class _Peer:
    def __init__(self, bench: Bench, name: str, path: str) -> None:
        self._bench, self._name, self._path = bench, name, path
        self._seen: dict[bytes, Complaints] = {}
        found = re.search(r"\d+(\.\d+)+", self._run("--version"))
        self.version = found[0] if found else ""

    def complaints(self, data: bytes, options: Options) -> Complaints:
        if data not in self._seen:
            flags, pattern = _PEERS[self._name]
            (self._bench.folder / "file").write_bytes(data)
            sframe = ["--sframe"] if self._decodes_sframe and b".sframe\0" in data else []
            try:
                self._seen[data] = frozenset(pattern.findall(self._run(*flags, *sframe, "file")))
            except ToolDied as death:
                self._seen[data] = frozenset([str(death)])
        return self._seen[data]

    @functools.cached_property
    def _decodes_sframe(self) -> bool:
        return "--sframe" in self._run("--help")

    def _run(self, *arguments: str) -> str:
        return run_tool([self._path, *arguments], self._bench.folder, self._bench.limits).output
