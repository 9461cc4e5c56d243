"""Computing the id again from the file."""

from conformance.formats.buildid import build_id, id_notes
from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, not_checked, observed, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Level
from conformance.rules.buildid._shared import HASH_STYLES, SHOW_NOTES, link_of, option_for, spelt

_ONE_PIECE = 1 << 20
# Under these the linker hashes bytes that are not in the file, or cuts them into other pieces.
_OTHER_RECIPE_OPTIONS = (
    "separate-debug-file",
    "build-id-chunk-size-for-treehash",
    "build-id-min-file-size-for-treehash",
    "incremental",
    "incremental-full",
    "incremental-update",
)


@file_rule(
    "buildid.recomputes",
    Level.ERROR,
    practice("how GNU ld, gold, LLD and mold hash their output"),
    breaks="the id does not stand for these bytes, so two different outputs can share it",
    show=SHOW_NOTES,
)
def recomputes(file: File) -> Findings:
    """On fresh linker output, the id is the hash of that output.

    A miss fails only if the same linker, asked for the same style, matched a known recipe on a probe
    link; a linker with a recipe of its own is `observed`. Other files are tried only under
    `check --recompute`. There a match names the linker and shows that the hashed bytes are as linked,
    while a miss proves nothing, because strip and a patch to the code look alike. GNU ld does not hash
    symbol and string tables, file offsets, the gaps between sections, or the note of `--package-metadata`.
    """
    link = link_of(file)
    if link and link.command.build_id in HASH_STYLES:
        yield from _fresh(file, link, link.command.build_id or "")
    elif file.options.recompute and (value := build_id(file.elf)):
        from conformance.formats.buildid_recipes import matching_recipe

        if recipe := matching_recipe(file.elf):
            message = f"the id {spelt(value)} recomputes by the recipe of {recipe.linker} ({recipe.name})"
            yield observed(recipe.name, f"{message}: the hashed bytes are as linked", linker=recipe.linker)
        else:
            reason = "a stripped or edited file, a chosen or random id, and another linker all look like this"
            yield not_checked(f"no known recipe gives {spelt(value)}; nothing can be concluded: {reason}", cause="miss")
    elif file.options.recompute and file.elf.linked:
        yield not_checked("the file has no build-id, so nothing can be concluded", cause="no-id")


def _fresh(file: File, link: Link, style: str) -> Findings:
    if not (ids := [note.descriptor for note in id_notes(file.elf) if note.descriptor]):
        return
    from conformance.formats.buildid_recipes import RECIPES, matching_recipe

    probed = link.features(f"build-id-{style}" if style else "build-id")
    expected = next((recipe for recipe in RECIPES if recipe.name == probed), None)
    unusual = [f"--{name}" for name, _ in link.command.items if name in _OTHER_RECIPE_OPTIONS]
    if matching_recipe(file.elf, expected.name if expected else ""):
        yield ok()
        return
    inherited = {build_id(source.elf) for source in link.inputs if source.elf.relocatable}
    if not (own := [one for one in ids if one not in inherited]):
        return
    if expected is None or (file.elf.size > _ONE_PIECE and not link.features("build-id-in-pieces")):
        yield observed("unknown-recipe", f"{link.tool} computes {option_for(style)} by a recipe that is not known here")
    elif unusual or not file.elf.sections:
        why = f"under {unusual[0]}" if unusual else "without section headers"
        yield not_checked(f"{why}, the hashed bytes cannot be rebuilt from the output", cause="other-recipe")
    else:
        yield fail(
            f"the id {spelt(own[-1])} is not the {expected.name} hash of this output, although that recipe gives "
            f"the id of a probe link by {link.tool}: bytes changed after they were hashed, or were left out",
            recipe=expected.name,
        )
