"""The account of the study of linker-friendly SFrame layouts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from conformance.model.records import Measurement
from conformance.report.study import (
    FAILURES,
    Blocks,
    Heading,
    Table,
    Terms,
    Trial,
    by_linker,
    each,
    legend,
    listed,
    messages,
)
from conformance.report.tally import counted

TITLE = "Linker-friendly SFrame layouts on real linkers"
THREAD = (
    'the thread "GNU Tools Cauldron SFrame talk notes", in the archive of the binutils list',
    "https://sourceware.org/pipermail/binutils/2025-October/thread.html",
)

VERDICTS = {
    "ok": "one index in address order; each linked function has exactly its original rows; nothing else is listed",
    "unsorted": "one index, but not in address order, so it cannot be bisected",
    "unmerged": "several indices, each with a header of its own",
    "stray": "an entry describes no function of the output",
    "twice": "two entries describe one function",
    "missing": "some functions have no entry",
    "wrong": "a function's size or rows differ from the original",
    "lost": "the link succeeds, but no entry is left",
    "garbled": "the output cannot be decoded",
    "no header": "the index is there, but no loaded header",
    "bad header": "the header's fields are not those of the index",
    "pins": "code is kept that the same link without SFrame removes",
    **FAILURES,
}


def answer(trial: Trial) -> str:
    cells = [cell for cell in trial.of("link") if cell.value != "n/a"]
    if not cells:
        return ""
    linkers, layouts = each(cells, "linker"), each(cells, "layout")
    broken = {(cell.labels["layout"], cell.labels["linker"]) for cell in cells if cell.value != "ok"}
    tried = {(cell.labels["layout"], cell.labels["linker"]) for cell in cells}
    works = {layout: [name for name in linkers if (layout, name) in tried - broken] for layout in layouts}
    most = max(map(len, works.values()))
    if not most:
        return "No layout that was tried lets any of these linkers make one sorted, right SFrame table in every link."
    best = [layout for layout in layouts if len(works[layout]) == most]
    best = [layout for layout in best if works[layout] == works[best[0]]]
    hopeless = [name for name in linkers if not any(name in names for names in works.values())]
    share = "each" if most == len(linkers) else str(most)
    sentences = [
        f"With the best layouts, {share} of the {counted(len(linkers), 'linker')} tried can make one sorted, right "
        f"SFrame table in every link, with no change to the linker: {listed(works[best[0]])}.",
        f"Those layouts, which are explained below, are {listed(best)}.",
    ]
    sentences += [f"No layout works on {listed(hopeless)}."] if hopeless else []
    if "today" in works:
        sentences.append(f"Today's layout works on {listed(works['today'])}.")
        harmed = [name for name in works["today"] if name not in works[best[0]]]
        sentences += [f"The change would break {listed(harmed)}, which is right today."] * bool(harmed)
    return " ".join([*sentences, *_cost_of(trial, best)])


def _cost_of(trial: Trial, layouts: Sequence[str]) -> list[str]:
    """Of the smallest of them, against today's, in the largest program."""
    scaled = [cell for cell in trial.of("scale") if "mean-reads" in cell.labels]
    largest = [cell for cell in scaled if cell.labels["functions"] == max(one.labels["functions"] for one in scaled)]
    today = min((cell for cell in largest if cell.labels["layout"] == "today"), key=_size, default=None)
    best = min((cell for cell in largest if cell.labels["layout"] in layouts), key=_size, default=None)
    if today is None or best is None:
        return []
    growth = best.labels["object-bytes"] / today.labels["object-bytes"]
    return [
        f"At {best.labels['functions']:,} functions, {best.labels['layout']} costs {_size(best):.1f} bytes a function "
        f"against today's {_size(today):.1f}, and its objects are {growth:.2f} times as large."
    ]


def encodings(trial: Trial) -> Blocks:
    if not trial.of("encoding"):
        return
    yield Heading("The encodings are ours")
    flags = " ".join(str(found.value) for found in trial.of("compiler-flags"))
    yield (
        "The thread of October 2025 on the binutils list sketches layouts and fixes no bytes, so a result may be due "
        f"to a choice below. A C++ program is compiled with `{flags}` and assembled with `--gsframe`. Then only the "
        "objects' SFrame data is rewritten."
    )
    yield (
        "In every split layout an index entry is version 3's 16-byte FDE, with its row offset made PC-relative, "
        "because no relocation gives an offset within an output section. Rows are unchanged. The 8-byte header is "
        "today's without its counts and offsets. The sections are .sframe_header, .sframe_idx and .sframe_info, "
        f"have SHF_ALLOC and the type {trial.parameters.get('split-type')}, and follow the order of their code."
    )
    yield Terms({found.labels["layout"]: str(found.value) for found in trial.of("encoding")})


def links(trial: Trial) -> Blocks:
    cells = trial.of("link")
    if not cells:
        return
    yield Heading("Linked and read back")
    yield Terms({found.labels["scenario"]: str(found.value) for found in trial.of("scenario")})
    yield "Layouts with the same results share a table, and linkers with the same results share a column."
    alike: dict[tuple[object, ...], list[str]] = {}
    for layout in each(cells, "layout"):
        alike.setdefault(tuple(cell.value for cell in trial.of("link", layout=layout)), []).append(layout)
    for layouts in alike.values():
        yield by_linker("\n".join(layouts), trial.of("link", layout=layouts[0]), "scenario")
    yield legend(VERDICTS, cells)
    today = trial.of("link", layout="today", scenario="plain")
    if len(assemblers := each(today, "assembler")) > 1:
        pairs = {
            name: listed(cell.labels["linker"] for cell in today if cell.labels["assembler"] == name)
            for name in assemblers
        }
        yield "The assemblers for today and group-tables: " + "; ".join(f"{a} for {b}" for a, b in pairs.items()) + "."
    compared = sum(cell.labels.get("matching", 0) for cell in cells)
    wrong = sum("wrong" in str(cell.value) for cell in cells)
    made = sum(cell.value != "n/a" for cell in cells)
    yield (
        f"In {made:,} links, {compared:,} functions came back with their original rows. Outputs that can be decoded "
        f"and give a function other rows: {wrong}."
    )
    yield messages(cells, "layout", "scenario")


def headers(trial: Trial) -> Blocks:
    cells = trial.of("link", scenario="plain")
    if not cells:
        return
    yield Heading("Headers, and finding the table")
    yield (
        "The results above find the sections by name. A consumer at run time has only PT_GNU_SFRAME (PT below), and "
        "needs the end of the index. A header that the linker concatenates or merges blindly cannot count the "
        "entries. The headers in the output of the plain link, from two objects:"
    )

    def shown(cell: Measurement) -> str:
        return f"{cell.labels['headers']}{', PT' * cell.labels['segment']}" if cell.labels.get("matching") else "-"

    yield by_linker("layout", _mapped(cells, shown), "layout")


def bpf(trial: Trial) -> Blocks:
    limits, gaps = trial.of("bpf"), list(trial.gaps("sframe-layouts.bpf"))
    if limits or gaps:
        yield Heading("Tag lists in BPF")
    if limits:
        yield (
            "A BPF program reads concatenated tag-list headers and checks that they agree, in a loop with a constant "
            "bound. It is put to a kernel's verifier, then run on equal headers and on ones whose last differs. "
            "The most headers, in powers of ten, for which that works, at one header for each object:"
        )
        rows = [(found.labels["kernel"], found.labels["loop"], _limit(found)) for found in limits]
        yield Table(("Linux", "loop", "headers"), rows)
        yield (
            "The figures are for our parser and these kernels. A consumer that trusts the headers to agree needs to "
            "read only the first."
        )
    yield from gaps


def scaling(trial: Trial) -> Blocks:
    cells = trial.of("scale")
    if not cells:
        return
    yield Heading("Size and lookup cost")
    yield (
        f"Generated programs have {trial.parameters.get('per-object')} functions in each object, and are linked by "
        f"{listed(each(cells, 'linker'))}. A column is a program's number of functions. Size is that of all "
        "SFrame sections in the output. Lookup cost is a count, not a time: the headers and index entries that are "
        "read, on average over an even sample, to find a function. The consumer builds no index of its own. It tries "
        "each table in turn, bisects one that is in order, and scans any other. One that may sort the entries once, "
        "in memory of its own, pays the merged table's cost in every layout."
    )
    yield _by_size(cells, "bytes per function", lambda cell: f"{_size(cell):.1f}")
    yield _by_size(cells, "reads per lookup", lambda cell: f"{_reads(cell):,.1f}")
    largest = max(cell.labels["functions"] for cell in cells)
    sizes = {cell.labels["layout"]: cell.labels["object-bytes"] for cell in trial.of("scale", functions=largest)}
    if today := sizes.get("today"):
        yield f"Objects grow with their section headers, and with our symbol for each group. At {largest:,} functions:"
        rows = [(layout, f"{size:,}", f"{size / today:.2f}x") for layout, size in sizes.items()]
        yield Table(("layout", "bytes in objects", "against today"), rows)


def mixed_versions(trial: Trial) -> Blocks:
    cells = trial.of("mixed")
    if not cells:
        return
    yield Heading("Mixed versions")
    yield (
        f"A program of {cells[0].labels['functions']:,} functions in {cells[0].labels['objects']} objects, of which "
        "every second is rewritten as version 2, whose index entries have 20 bytes. That stands in for a future "
        "version. `split` is merge-header. Under one name, entries of both sizes share a section and nothing "
        "tells them apart. The thread expects that, so the last row puts "
        "the version in the sections' names. Each cell ends with the reads per lookup, or the share of functions "
        "that can still be found."
    )

    def shown(cell: Measurement) -> str:
        if "mean-reads" in cell.labels:
            return f"{cell.value} {cell.labels['mean-reads']:,.1f}"
        found, live = cell.labels.get("matching"), cell.labels.get("live")
        return f"{cell.value} {100 * found // live}%" if found and live else str(cell.value)

    yield by_linker("objects", _mapped(cells, shown))
    yield legend(VERDICTS, cells)


SECTIONS = (encodings, links, headers, bpf, scaling, mixed_versions)


def _mapped(cells: Iterable[Measurement], shown: Callable[[Measurement], str]) -> list[Measurement]:
    return [replace(cell, value=shown(cell)) for cell in cells]


def _limit(found: Measurement) -> str:
    more = max(1, 10 * int(found.value or 0))
    endings = {"rejected": f"; rejects {more:,}", "slow": f"; no answer in time for {more:,}"}
    return f"{found.value:,}{endings.get(found.labels.get('last-try', ''), ', the most tried')}"


def _size(cell: Measurement) -> float:
    return float(cell.labels["bytes"] / cell.labels["functions"])


def _reads(cell: Measurement) -> float:
    return float(cell.labels["mean-reads"])


def _series(cells: Sequence[Measurement], shown: Callable[[Measurement], str]) -> dict[str, list[Measurement]]:
    """The points of each layout and linker. Those that look the same share a name."""
    linkers = each(cells, "linker")
    alike: dict[tuple[object, ...], tuple[dict[str, list[str]], list[Measurement]]] = {}
    for layout in each(cells, "layout"):
        for linker in linkers:
            points = [cell for cell in cells if (cell.labels["layout"], cell.labels["linker"]) == (layout, linker)]
            key = tuple((cell.labels["functions"], shown(cell)) for cell in points)
            if points:
                alike.setdefault(key, ({}, points))[0].setdefault(layout, []).append(linker)
    series = {}
    for members, points in alike.values():
        names = (layout if own == linkers else f"{layout} ({', '.join(own)})" for layout, own in members.items())
        series[",\n".join(names)] = points
    return series


def _by_size(cells: Sequence[Measurement], title: str, measure: Callable[[Measurement], str]) -> Table:
    def shown(cell: Measurement) -> str:
        return measure(cell) if "mean-reads" in cell.labels else str(cell.value)

    sizes = sorted({cell.labels["functions"] for cell in cells})
    rows = [[name, *map(shown, points)] for name, points in _series(cells, shown).items()]
    header = [title, *(f"{size:,}" for size in sizes)]
    return Table(header, [row for row in rows if len(row) == len(header)])
