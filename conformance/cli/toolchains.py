import json

import click

from conformance.arch import targets
from conformance.base.errors import UserError, unknown
from conformance.cli import complain
from conformance.cli._options import show_format
from conformance.report.tables import text_table
from conformance.toolchains.find import host_target, host_tools, tools_of
from conformance.toolchains.manifest import PinnedToolchain, pinned_toolchains
from conformance.toolchains.newest import NEWEST
from conformance.toolchains.provision import is_installed, provision

_ROLES = ("linker", "assembler")


@click.command("toolchains")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--install", is_flag=True, help="Install the named tools, or the default set.")
@show_format
def command(names: tuple[str, ...], install: bool, format_: str) -> int:
    """List the pinned tools and those on PATH, or install the pinned ones.

    `run` installs what it needs on first use; --install does it ahead, for a machine that goes offline.
    """
    pinned = [_toolchain_of(name) for name in names] or list(pinned_toolchains().values())
    default = [t for t in pinned if t.default and (t.linkers or t.assemblers) and t.serves(host_target().name)]
    failures = provision(pinned if names else default) if install else {}
    rows = [
        (tool.name, role, "installed" if is_installed(toolchain) else "not installed", tool.argv[0])
        for role in _ROLES
        for toolchain in pinned
        for tool in tools_of(toolchain, role)
    ]
    if not names:
        rows += [(name, one.role, "from Debian unstable", "") for name, one in NEWEST.items()]
        everywhere = list(targets().values())
        rows += [(tool.name, role, "on PATH", tool.argv[0]) for role in _ROLES for tool in host_tools(role, everywhere)]
    header = ("name", "role", "state", "path")
    if format_ == "json":
        click.echo("\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows))
    else:
        click.echo(text_table(header, rows))
    for name, reason in failures.items():
        complain(f"{name}: {reason}")
    return 2 if failures else 0


def _toolchain_of(name: str) -> PinnedToolchain:
    by_name = {key: t for t in pinned_toolchains().values() for key in (t.name, *t.linkers, *t.assemblers)}
    if name not in by_name:
        raise UserError(unknown("toolchain", name, by_name))
    return by_name[name]
