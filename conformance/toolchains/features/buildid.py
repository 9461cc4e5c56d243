"""Which build-id styles a linker has, and by which recipe it computes each."""

from conformance.formats.buildid import SECTION_NAME, build_id
from conformance.formats.debug_links import debug_link
from conformance.formats.elf import Elf
from conformance.toolchains.probing import ENTRY_POINT, Feature, Workbench, feature

UNKNOWN_RECIPE = "unknown-recipe"
_IN_EVERY_MANUAL = ("md5", "sha1", "uuid")


def _has_note(output: Elf | None) -> bool:
    """A damaged note counts, so that the cases run and say what is wrong with it."""
    section = output and output.section(SECTION_NAME)
    return bool(output and (build_id(output) or (section and section.size)))


def _style(style: str) -> Feature:
    option = f"--build-id={style}" if style else "--build-id"

    def probe(bench: Workbench) -> bool | str:
        from conformance.formats.buildid_recipes import matching_recipe

        source = bench.assemble(ENTRY_POINT)
        output = bench.link(option, source)
        if output is None:
            return False
        if not _has_note(output):
            # A linker that has ids, and takes a standard style without a word, claims to have it.
            silent = style in _IN_EVERY_MANUAL and bench.last is not None and not bench.last.output
            return UNKNOWN_RECIPE if silent and _has_note(bench.link("--build-id", source)) else False
        recipe = matching_recipe(output)
        return recipe.name if recipe else UNKNOWN_RECIPE

    probe.__doc__ = f"Write a build-id under {option}."
    return feature(f"build-id-{style}" if style else "build-id")(probe)


default = _style("")
md5 = _style("md5")
sha1 = _style("sha1")
sha256 = _style("sha256")
fast = _style("fast")
tree = _style("tree")
xx = _style("xx")
uuid = _style("uuid")


@feature("build-id-in-pieces")
def in_pieces(bench: Workbench) -> bool:
    """Compute the id of a 9 MiB output by a known recipe.

    A small probe is hashed in one piece, so it cannot show the size of a tree hash's pieces.
    """
    from conformance.formats.buildid_recipes import matching_recipe

    output = bench.link("--build-id", bench.assemble(f"{ENTRY_POINT}    .data\n    .fill 0x240000, 4, 1\n"))
    return bool(output and matching_recipe(output))


@feature("build-id-hex")
def hexadecimal(bench: Workbench) -> bool:
    """Write a build-id under --build-id=0xHEX."""
    return _has_note(bench.link("--build-id=0x" + "5a" * 20, bench.assemble(ENTRY_POINT)))


@feature("threads")
def threads(bench: Workbench) -> bool:
    """Accept --threads=N."""
    return bench.link("--threads=2", bench.assemble(ENTRY_POINT)) is not None


@feature("thread-count")
def thread_count(bench: Workbench) -> bool:
    """Accept --threads --thread-count=N."""
    return bench.link("--threads", "--thread-count=2", bench.assemble(ENTRY_POINT)) is not None


@feature("separate-debug-file")
def separate_debug_file(bench: Workbench) -> bool:
    """Write a debug file under --separate-debug-file --no-detach."""
    options = ("--build-id", "--separate-debug-file=probe.dbg", "--no-detach")
    output = bench.link(*options, bench.assemble(ENTRY_POINT, "-g"))
    return bool(output and debug_link(output) and (bench.folder / "probe.dbg").is_file())
