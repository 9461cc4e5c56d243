"""Coverage-guided fuzzing of our parsers: `python -m tests.fuzz.guided [--time SECONDS] [PARSER]...`.

Each parser keeps its corpus, and any input that breaks it, in a folder of the cache. `--replay FILE` runs one input.
"""

import hashlib
import subprocess
import sys
from pathlib import Path

import click

from conformance.base.places import cache_folder

LIMITS = ("-timeout=20", "-rss_limit_mb=2048", "-max_len=32768")


def guide(name, seconds):
    import atheris

    # Left open, because rules import their decoders only when a file needs them.
    atheris.instrument_imports(include=["conformance"]).__enter__()
    from tests.fuzz.parsers import PARSERS

    corpus = cache_folder() / "self-fuzz" / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in PARSERS[name].seeds():
        PARSERS[name].parse(seed)
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    options = [f"-max_total_time={seconds}", f"-artifact_prefix={corpus.parent}/", "-print_final_stats=1", *LIMITS]
    atheris.Setup([sys.argv[0], *options, str(corpus)], PARSERS[name].parse)
    atheris.Fuzz()


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--time", "seconds", type=click.IntRange(1), default=60, help="For each parser.")
@click.option("--replay", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--child", is_flag=True, hidden=True)
def main(names, seconds, replay, child):
    if child:
        return guide(names[0], seconds)
    from tests.fuzz.parsers import PARSERS

    for name in set(names).difference(PARSERS):
        raise click.UsageError(f"no parser {name}; there are {', '.join(PARSERS)}")
    broken = []
    for name in names or PARSERS:
        if replay:
            PARSERS[name].parse(replay.read_bytes())
            continue
        # libFuzzer ends its process, so each parser gets its own.
        argv = [sys.executable, "-m", __spec__.name, "--child", "--time", str(seconds), name]
        done = subprocess.run(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        lines = done.stdout.splitlines()
        click.echo(
            f"{name}: " + "\n".join(lines[-40:] if done.returncode else [line for line in lines if "DONE" in line])
        )
        broken += [name] * bool(done.returncode)
    return sys.exit(f"faults in: {', '.join(broken)}" if broken else 0)


if __name__ == "__main__":
    main()
