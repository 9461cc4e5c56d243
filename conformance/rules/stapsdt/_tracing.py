"""Traces the programs that a case runs, once for all the rules that ask."""

from dataclasses import dataclass

from conformance.formats.memo import memoised
from conformance.live.stapsdt.uprobes import CannotTrace, Uprobe, trace
from conformance.model.subjects import Build, File
from conformance.rules.stapsdt._sites import Site, sites_of
from conformance.rules.stapsdt.semaphores import alias_of


@dataclass(frozen=True)
class Seen:
    """One site, in a run where its uprobe was `step` bytes past its address."""

    site: Site
    hits: int | OSError
    code: bytes
    """As the program exited."""
    semaphore: int | None
    alias: int | None
    """The value of the semaphore's copy in a lower mapping."""


@memoised
def traced_sites(build: Build, file: File, step: int) -> list[Seen] | str:
    """With step 0 every site; with 1 the combos. A string says why there is no answer."""
    sites = [s for s in sites_of(file) if s.sound and s.nop and (s.nop.is_combo or not step)]
    try:
        return _run(build, file, sites, step) if sites else []
    except CannotTrace as reason:
        return str(reason)


def _run(build: Build, file: File, sites: list[Site], step: int) -> list[Seen]:
    elf = file.elf
    uprobes, reads = [], []
    for site in sites:
        semaphore_offset = site.semaphore and elf.file_offset(site.semaphore)
        uprobes.append(Uprobe((elf.file_offset(site.place) or 0) + step, semaphore_offset or 0))
        alias = alias_of(elf, site.semaphore) if site.semaphore else None
        reads += [(site.place, len(site.nop.data if site.nop else b"")), (site.semaphore, 2 * bool(site.semaphore))]
        reads.append((alias[1], 2) if alias else (0, 0))
    run = trace(build.folder / file.name, uprobes, reads, build.timeout)
    numbers = [int.from_bytes(data, elf.order) if data else None for data in run.memory]
    return [
        Seen(site, run.hits[n], run.memory[3 * n], numbers[3 * n + 1], numbers[3 * n + 2])
        for n, site in enumerate(sites)
    ]
