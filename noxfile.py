"""Sessions. `./nox -l` lists them."""

import os
import shutil
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_existing_virtualenvs = True
nox.options.sessions = ["lint", "tests"]

PROJECT = nox.project.load_toml("pyproject.toml")
RESULTS = Path("reports/results")
SITE = Path("reports/site")
# Exit status 1 means findings: the suite did its job.
JUDGED = [0, 1]
# Status 2 means that the host allows no such measurement, which the notebooks say.
MEASURED = [0, 1, 2]
# `study all` repeats the other quick benchmarks, and one quantity is to have one figure.
QUICK = ["buildid-link-time", "jump-label-cost", "sframe-size", "unwind", "unwind-pac-sizes", "unwind-registers"]
ALONE = ["mutants-and-peers", "link-options", "kernel-census", "kernel-patching", "unwind-pac", "injected-bugs"]
ALONE += [
    "damaged-inputs",
    "link-proof",
    "link-proof-faults",
    "link-proof-cost",
    "link-proof-lto",
    "link-proof-targets",
    "build-cost",
    "scripts",
    "loaded-bytes",
    "sframe-reader",
]
ALONE += ["speed-start", "speed", "speed-run", "speed-growth"]
STUDIED = ["gnu-ld-2.46.1", "gnu-ld-2.40", "gnu-ld-2.45.1", "gold-2.43", "lld-22", "mold-2.40.4"]
STUDIED += ["gnu-ld-newest", "lld-newest", "mold-newest"]
REFERENCE = {
    "quick": ["bench", *QUICK],
    "studies": ["study", "all", "--param", "kernels=both", *(f"--linker={name}" for name in STUDIED)],
    "fuzz": ["fuzz", "--seed", "1", "--time", "60"],
    **{name: ["bench", name] for name in ALONE},
}
HOST_SAMPLE = 400
# Tests often wait for a tool or a browser, so one more worker than cores keeps the cores busy.
IN_PARALLEL = ["-n", str(len(os.sched_getaffinity(0)) + 1), "--dist", "worksteal", "-q"]


def install(session: nox.Session, *groups: str, extras: str = "") -> None:
    # uv compiles nothing by default, and uncompiled imports take twice as long.
    environment = {"UV_COMPILE_BYTECODE": "1"}
    packages = nox.project.dependency_groups(PROJECT, *groups)
    session.install("--constraint", "constraints.txt", "--editable", f".{extras}", *packages, env=environment)
    # That leaves out an editable install, which under PYTHONDONTWRITEBYTECODE every command would compile anew.
    session.run_install("python", "-m", "compileall", "-q", "conformance", log=False)


def host_binaries() -> list[str]:
    """An even sample of the host's programs and libraries."""
    found = []
    for pattern in ("bin/*", "lib/*.so*", "lib64/*.so*", "lib/*-linux-*/*.so*"):
        for path in sorted(Path("/usr").glob(pattern)):
            if not path.is_symlink() and path.is_file() and os.access(path, os.R_OK):
                with path.open("rb") as stream:
                    found += [str(path)] if stream.read(4) == b"\x7fELF" else []
    return found[:: max(1, len(found) // HOST_SAMPLE)]


def quietly(session: nox.Session, name: str, *words: str, success_codes: list[int], folder: Path = RESULTS) -> None:
    """Saves a command's results. What it prints is shown only if it fails."""
    results = folder / f"{name}.jsonl"
    session.log(f"elfconform {words[0]} -o {results}")
    session.run("elfconform", *words, "-o", results, success_codes=success_codes, silent=True, log=False)


def write_site(session: nox.Session) -> None:
    shutil.rmtree(SITE, ignore_errors=True)
    session.log(f"elfconform report -o {SITE}")
    session.run("elfconform", "report", *sorted(RESULTS.glob("*.jsonl")), "-o", SITE, log=False)
    # The summary's first table, less the wide columns.
    tables = [part for part in (SITE / "summary.md").read_text().split("\n\n") if part.startswith("| Linker")]
    for row in tables[0].splitlines() if tables else ():
        linker, _, *counts, _ = row[2:-2].split(" | ")
        print(f"{linker:24}", *(f"{count:>11}" for count in counts))


@nox.session
def report(session: nox.Session) -> None:
    """The main job: run the cases, check some host binaries, and write reports/site. Arguments go to `run`."""
    install(session)
    quietly(session, "cases", "run", *session.posargs, success_codes=JUDGED)
    if sample := host_binaries():
        quietly(session, "host", "check", *sample, success_codes=JUDGED)
    # One after the other, because both take timings.
    quietly(session, "bench", "bench", "--quick", *QUICK, "mutants-and-peers", "speed-start", success_codes=MEASURED)
    quietly(session, "study", "study", "all", "--quick", success_codes=MEASURED)
    write_site(session)


@nox.session
def tests(session: nox.Session) -> None:
    """The test suite. Arguments go to pytest."""
    install(session, "test", extras="[cluster]")
    session.run("pytest", *(session.posargs or IN_PARALLEL))


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that download large packages, boot a kernel or take long."""
    install(session, "test", extras="[cluster]")
    session.run("pytest", "-m", "slow", *session.posargs)


@nox.session
def lowest(session: nox.Session) -> None:
    """The tests, with the lowest version of each dependency that pyproject.toml allows. Arguments go to pytest."""
    session.install("--resolution", "lowest-direct", "--editable", ".[cluster]")
    session.install(*nox.project.dependency_groups(PROJECT, "test"))
    session.run("pytest", *(session.posargs or IN_PARALLEL))


@nox.session
def cross(session: nox.Session) -> None:
    """Every variant of each case. Arguments go to `run`."""
    install(session)
    results = RESULTS / "cross.jsonl"
    session.run("elfconform", "run", "--full-cross", "-o", results, *session.posargs, success_codes=JUDGED)


@nox.session
def kernel(session: nox.Session) -> None:
    """Boot a Debian kernel under QEMU, and compare every live jump-label site with the prediction."""
    install(session)
    session.run("elfconform", "bench", "kernel-patching", "-o", RESULTS / "kernel.jsonl", *session.posargs)


@nox.session
def measure(session: nox.Session) -> None:
    """Run the named benchmarks in full, and add them to the report. `elfconform bench --list` has the names."""
    install(session)
    for name in session.posargs:
        session.run("elfconform", "bench", name, "-o", RESULTS / f"measured-{name}.jsonl", success_codes=JUDGED)
    write_site(session)


@nox.session
def reference(session: nox.Session) -> None:
    """Take the reference measurements again: those named, or all, which takes an hour on an otherwise idle machine."""
    install(session)
    if strange := set(session.posargs) - REFERENCE.keys():
        session.error(f"no reference measurement {min(strange)}; there are: {', '.join(REFERENCE)}")
    for name in session.posargs or REFERENCE:
        quietly(session, name, *REFERENCE[name], success_codes=JUDGED, folder=RESULTS / "reference")
        session.run("python", "-m", "conformance.experiments.reference", RESULTS / "reference" / f"{name}.jsonl")


@nox.session
def corpus(session: nox.Session) -> None:
    """Check the real binaries of corpus/real, and compare the counts. `-- --update` pins new counts."""
    install(session)
    session.install("pip")
    session.run("python", "-m", "conformance.experiments.real_corpus", RESULTS / "corpus.jsonl", *session.posargs)


@nox.session(name="self-fuzz")
def self_fuzz(session: nox.Session) -> None:
    """Coverage-guided fuzzing of our own parsers. Arguments are parsers' names and `--time SECONDS` for each."""
    install(session, "test", "self-fuzz")
    session.run("python", "-m", "tests.fuzz.guided", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on all code, and strict mypy on the source."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")


@nox.session
def lab(session: nox.Session) -> None:
    """JupyterLab, open at the workbench. The other notebooks read the last report's results. Arguments go to it."""
    install(session, extras="[lab]")
    environment = {"ELFCONFORM_RESULTS": str(RESULTS.absolute())}
    folder = os.environ.get("ELFCONFORM_NOTEBOOKS", "notebooks")
    options = ["--ip=127.0.0.1", f"--notebook-dir={folder}", "--LabApp.default_url=/lab/tree/workbench.ipynb"]
    options += ["--allow-root"] * (os.getuid() == 0)
    session.run("jupyter", "lab", *options, *session.posargs, env=environment)


@nox.session
def expectations(session: nox.Session) -> None:
    """Record the pinned linkers' outcomes in corpus/expectations."""
    install(session)
    # What the live rules see depends on the host's kernel and the user's privileges.
    update = ("--expectations", "corpus/expectations", "--update-expectations", "--ignore", "stapsdt.live-*")
    session.run("elfconform", "run", "--target", "x86_64,aarch64", *update)
    # The other areas differ little between targets.
    newest = ("--linker=gold-2.43", "--linker=lld-22", "--linker=mold-2.40.4", "--only", "reloc/*,ehframe/*")
    session.run("elfconform", "run", "--target", "arm,ppc64le,s390x,riscv32,loongarch64", *newest, *update)


@nox.session
def history(session: nox.Session) -> None:
    """Run the cases on every pinned release, and rewrite corpus/history.toml. `-- --resume` keeps finished runs."""
    install(session)
    if "--resume" not in session.posargs:
        shutil.rmtree(RESULTS / "history", ignore_errors=True)
    session.run("python", "-m", "conformance.experiments.history", RESULTS / "history")


@nox.session
def docs(session: nox.Session) -> None:
    """Rewrite the generated pages, and copy the last report's summary into reports/."""
    install(session)
    with open("docs/rules.md", "w") as page:
        session.run("elfconform", "rules", "--format", "markdown", stdout=page)
    with open("docs/clauses.md", "w") as page:
        session.run("elfconform", "rules", "--clauses", stdout=page)
    with open("docs/figures.md", "w") as page:
        session.run("python", "-m", "conformance.report.figures", stdout=page)
    with open("docs/results.schema.json", "w") as page:
        session.run("python", "-m", "conformance.model.schema", stdout=page)
    for name in ("summary.md", "outcomes.svg"):
        if (SITE / name).exists():
            shutil.copy(SITE / name, "reports")


@nox.session
def pin(session: nox.Session) -> None:
    """Rewrite constraints.txt and corpus/toolchains.lock.toml."""
    groups = [f"--group={name}" for name in PROJECT["dependency-groups"]]
    options = ["--universal", "--all-extras", "--python-version=3.11", "--no-header", "--no-annotate", "--quiet"]
    session.run("uv", "pip", "compile", "pyproject.toml", *groups, *options, "-o", "constraints.txt", external=True)
    install(session)
    session.run("python", "-m", "conformance.toolchains.pin")
