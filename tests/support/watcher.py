"""Notes each rule that speaks up, in the file $WITNESS_LOG. A pytest plugin, and a stand-in for `-m conformance`."""

import os

from conformance.rules import catalogue

LOG = "WITNESS_LOG"


def watched(rule):
    judge = rule.judge

    def watching(subject):
        for finding in judge(subject):
            if finding.outcome in ("fail", "observed"):
                with open(os.environ[LOG], "a") as log:
                    log.write(f"{rule.id} {finding.outcome}\n")
            yield finding

    watching.__doc__ = judge.__doc__
    return watching


def watch_every_rule():
    for rule in catalogue().values():
        object.__setattr__(rule, "judge", watched(rule))


def pytest_configure():
    import subprocess

    def run(argv, *arguments, plain_run=subprocess.run, **options):
        if list(argv[1:3]) == ["-m", "conformance"]:
            argv = [argv[0], "-m", __name__, *argv[3:]]
        return plain_run(argv, *arguments, **options)

    subprocess.run = run
    watch_every_rule()


if __name__ == "__main__":
    from conformance.cli import main

    watch_every_rule()
    main()
