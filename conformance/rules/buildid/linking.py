"""What one link does with `--build-id` and with the ids in its inputs."""

from conformance.formats import buildid as ids
from conformance.model.citations import ld_manual
from conformance.model.finding import Finding, Findings, fail, not_checked, observed, ok, unsupported
from conformance.model.rule import link_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.buildid._shared import (
    DESIGN,
    HASH_STYLES,
    SHOW_NOTES,
    hex_asked_for,
    option_for,
    spelt,
)

_DOCUMENTED_LENGTHS = {"md5": 16, "sha1": 20, "sha256": 32, "uuid": 16, "xx": 16}


def _inherited(link: Link) -> dict[bytes, File]:
    objects = [source for source in link.inputs if source.elf.relocatable]
    return {note.descriptor: source for source in objects for note in ids.id_notes(source.elf) if note.descriptor}


@link_rule(
    "buildid.style-honoured",
    Level.ERROR,
    ld_manual("--build-id; for sha256, the manual of mold"),
    breaks="the build believes that it has an id of the kind it asked for, and does not",
    show=SHOW_NOTES,
)
def style_honoured(link: Link) -> Findings:
    """An accepted `--build-id` style gives an id of the documented length, and `none` gives none.

    `md5`, `xx` and `uuid` are 16 bytes, `sha1` 20 and `sha256` 32; the default, `fast` and `tree` may have any
    length. `0xHEX` is copied exactly, and the last option wins. A style that the linker lacks, or ignores
    under `-r`, is `unsupported`. What it does with an unknown style or with odd digits is `observed`.
    """
    style = link.command.build_id
    if style is None:
        return
    chosen = hex_asked_for(style)
    if not chosen and style not in (*HASH_STYLES, "uuid", "none"):
        yield _undefined_style(link, style)
        return
    if link.output is None:
        return
    option, inherited = option_for(style), _inherited(link)
    values = [note.descriptor for note in ids.id_notes(link.output.elf)]
    own = [value for value in values if value == chosen or value not in inherited]
    if style == "none":
        if own and not link.files.only_objects:
            yield not_checked(f"the output has an id despite {option}, but it may come from an input that was not seen")
        else:
            yield fail(f"{option} gives the id {spelt(own[0])}", cause="id-despite-none") if own else ok()
    elif not any(own) and link.output.elf.section(ids.SECTION_NAME) and not set(values) & set(inherited):
        # The file's own rules say what is wrong with the note.
        return
    elif not own:
        yield _missing_id(link, style, "build-id-hex" if chosen else f"build-id-{style}".rstrip("-"))
    elif chosen and chosen not in own:
        yield fail(f"{option} gives the id {spelt(own[-1])}", cause="hex-not-copied")
    elif (length := _DOCUMENTED_LENGTHS.get(style)) and length not in map(len, own):
        yield fail(f"{option} gives {len(own[-1])} bytes, not {length}", cause="wrong-length")
    else:
        yield ok()


def _undefined_style(link: Link, style: str) -> Finding:
    option = option_for(style)
    if link.output is None:
        return observed("refused", f"{option} is refused", diagnostics=link.complaint)
    if notes := ids.id_notes(link.output.elf):
        value = notes[-1].descriptor
        return observed("accepted" if value else "empty-id", f"{option} gives the id {spelt(value) or 'of no bytes'}")
    return observed("no-id", f"{option} exits with status 0 but gives no id", diagnostics=link.complaint)


def _missing_id(link: Link, style: str, feature: str) -> Finding:
    assert link.output is not None
    option, elf = option_for(style), link.output.elf
    if not link.features(feature):
        return unsupported(f"{link.tool} exits with status 0 but writes no id under {option}", cause="style-ignored")
    if link.command.relocatable:
        return unsupported(f"{link.tool} writes no id under -r {option}, as kernel modules need", cause="none-under-r")
    if not link.has_script:
        return fail(f"{option} is accepted, but the output has no id of its own", cause="no-id")
    if not elf.contents.count(ids.id_signature(elf.order)):
        return observed("discarded-by-script", f"under this script {option} gives no id", diagnostics=link.complaint)
    return fail(
        f"the script puts the note of {option} in a section that is not SHT_NOTE, where no consumer looks",
        cause="hidden-by-script",
        level=Level.WARNING,
        blame=Blame.PRODUCER,
        remedy=f"give the note its own output section: {ids.SECTION_NAME} : {{ *({ids.SECTION_NAME}) }}",
    )


@link_rule(
    "buildid.input-id-dropped",
    Level.WARNING,
    DESIGN,
    breaks="every program that links the object carries the object's id",
    remedy=f"remove the id from the input: objcopy -R {ids.SECTION_NAME}",
    show=SHOW_NOTES,
)
def input_id_dropped(link: Link) -> Findings:
    """An input's id does not become the id of a final link's output.

    The id names one linked file, so GNU ld, LLD and mold drop an input's `.note.gnu.build-id`, also when
    no new id is asked for. An output with two ids is left to `buildid.single-id`. An id under another
    section name is taken to be put there on purpose.
    """
    if link.output is None or link.command.relocatable:
        return
    values = {note.descriptor for note in ids.id_notes(link.output.elf)}
    for value, source in _inherited(link).items():
        if not source.elf.section(ids.SECTION_NAME) or value == hex_asked_for(link.command.build_id):
            continue
        if value not in values:
            yield ok()
        elif len(values) == 1:
            blame = Blame.PRODUCER if link.has_script else None
            yield fail(f"the output's id {spelt(value)} is that of its input {source.name}", blame=blame)
