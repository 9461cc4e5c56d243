"""The `elfconform` command. `cli/NAME.py` defines `command`, and is imported only when it is used."""

import contextlib
import errno
import gc
import importlib
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

import click

from conformance.base.errors import UserError, unknown
from conformance.report.escape import printable
from conformance.version import __version__

INTERRUPTED = 130
_SETTINGS = "elfconform.toml"


class LazyGroup(click.Group):
    """Its commands are the modules of this package whose names start with `prefix`."""

    prefix = ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = [name[:-3] for name in os.listdir(__path__[0]) if name.endswith(".py") and name[0] != "_"]
        names = [name.removeprefix(self.prefix) for name in modules if name.startswith(self.prefix)]
        return sorted(name.replace("_", "-") for name in names if self.prefix or "_" not in name)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            raise click.UsageError(unknown("command", cmd_name, self.list_commands(ctx)), ctx)
        module = importlib.import_module(f"{__name__}.{self.prefix}{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="elfconform")
@click.option("--config", metavar="FILE", help="Defaults for options. [default: ./elfconform.toml, if it exists]")
@click.pass_context
def elfconform(context: click.Context, config: str | None) -> None:
    """Tells whether a linker, an assembler or a binary keeps the rules for section discarding, SFrame,
    USDT probes, build-ids and jump labels.

    Exit status: 0 if nothing unexpected was found, 1 for findings, 2 if the job could not be done.
    """
    if config or os.path.exists(_SETTINGS):
        from pathlib import Path

        from conformance.cli._settings import defaults_from

        context.default_map = defaults_from(Path(config or _SETTINGS), elfconform, context)


def complain(message: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may have hung up
        click.echo(f"elfconform: {printable(message)}", err=True)


def main() -> NoReturn:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    _stand_in_for_closed_streams()
    # Decoding a large table makes many objects and no garbage. At the default, collecting takes a fifth of the time.
    gc.set_threshold(100_000)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = status_of(_run_command)
    gc.freeze()  # or the interpreter collects every decoded table on its way out
    sys.exit(status)


def _stand_in_for_closed_streams() -> None:
    """Or the next file that is opened takes their number. Printing to a closed stdout must still fail."""
    for number, name, mode in ((1, "stdout", os.O_RDONLY), (2, "stderr", os.O_WRONLY)):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, mode), number)
            setattr(sys, name, os.fdopen(number, "w"))


def _run_command() -> int:
    # Not click's own main, which answers a closed pipe with status 1: here that means findings.
    with elfconform.make_context("elfconform", sys.argv[1:]) as context:
        status: int = elfconform.invoke(context) or 0
    return status


def status_of(job: Callable[[], int]) -> int:
    """What goes wrong becomes a message and an exit status."""
    try:
        status = job()
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        complain(error.format_message())
        return 2
    except UserError as error:
        complain(str(error))
        return 2
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except OSError as error:
        # Python flushes stdout again at exit, and would print the same failure as a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        closed = error.errno == errno.EBADF and not error.filename
        complain("standard output is closed" if closed else f"{error.filename or 'output'}: {error.strerror or error}")
        return 2
    except MemoryError:
        complain("out of memory")
        return 2
    return status
