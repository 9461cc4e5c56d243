"""The layout that a linker script or an option asks for."""

from conformance.linkmodel.view import Check, OutputModel, with_output
from conformance.model.citations import ld_manual, practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level

_SHOW = "readelf -lSsW {}"
_IMAGES = "kernels and firmware, which rely on their script for where everything is"


def _findings(model: OutputModel, check: Check) -> Findings:
    ledger = model.layout.ledger
    yield ok(ledger.passed[check])
    yield from (fail(message, cause=cause) for cause, message in ledger.breaches.get(check, ()))


@link_rule(
    "gabi.script-places-inputs",
    Level.ERROR,
    ld_manual("Input Section", "Input-Section"),
    breaks=_IMAGES,
    feature="script",
    show=_SHOW,
)
@with_output
def script_places_inputs(model: OutputModel) -> Findings:
    """Each input section goes to the first description that matches it, in order, aligned, and with no other gap.

    The order is that of the command and of each file's headers, or the one that SORT asks for. Not judged: the order
    of the members that a search takes from archives, sorting by file name, orphans, and a section that GNU ld and LLD
    match differently.
    """
    return _findings(model, Check.INPUTS)


@link_rule(
    "gabi.script-places-outputs",
    Level.ERROR,
    ld_manual("Output Section Description", "Output-Section-Description"),
    breaks=_IMAGES,
    feature="script",
    show=_SHOW,
)
@with_output
def script_places_outputs(model: OutputModel) -> Findings:
    """Each output section has the address, size, alignment, type and flags that its statement gives it.

    It starts at its own address, at the next free place of its region, or at the location counter, after any orphans.
    The sections of an overlay share an address. An empty one may be left out. Not judged: statements that share a name.
    """
    return _findings(model, Check.OUTPUTS)


@link_rule(
    "gabi.script-load-addresses-right",
    Level.ERROR,
    ld_manual("Output Section LMA", "Output-Section-LMA"),
    breaks="firmware, whose start-up code copies other bytes than were stored",
    feature="script",
    show=_SHOW,
)
@with_output
def script_load_addresses_right(model: OutputModel) -> Findings:
    """The p_paddr of its segment puts each section where AT(), AT> or its overlay says.

    With none of those, it is loaded at its address or as far from it as the section before: GNU ld and LLD differ.
    """
    return _findings(model, Check.LOADS)


@link_rule(
    "gabi.script-symbols-right",
    Level.ERROR,
    ld_manual("Assigning Values to Symbols", "Assignments"),
    breaks="code that copies, clears or walks memory between such symbols",
    show=_SHOW,
)
@with_output
def script_symbols_right(model: OutputModel) -> Findings:
    """A symbol that a script or `--defsym` assigns or provides has the value of its expression.

    The expression is evaluated from where the output has things, in GNU ld's way and in LLD's, and either passes.
    Without a symbol table, the references to the symbol show its value. A hidden one is not exported.
    """
    return _findings(model, Check.SYMBOLS)


@link_rule(
    "gabi.script-data-written",
    Level.ERROR,
    ld_manual("Output Section Data", "Output-Section-Data"),
    breaks="boot loaders that read a header, a size or a checksum from the image",
    feature="script",
    show="objdump -s {}",
)
@with_output
def script_data_written(model: OutputModel) -> Findings:
    """BYTE, SHORT, LONG, QUAD and ASCIZ write their values, and padding holds the fill pattern.

    GNU ld repeats as many bytes as a hexadecimal pattern spells and LLD always four; both pass.
    """
    return _findings(model, Check.DATA)


@link_rule(
    "gabi.script-segments-as-declared",
    Level.ERROR,
    ld_manual("PHDRS Command", "PHDRS"),
    breaks="loaders, which get other segments than the script promised them",
    feature="script",
    show=_SHOW,
)
@with_output
def script_segments_as_declared(model: OutputModel) -> Findings:
    """Each segment of PHDRS holds its sections, in the declared order, with its FLAGS, its AT and the headers.

    Not judged: a segment that has no section.
    """
    return _findings(model, Check.SEGMENTS)


@link_rule(
    "gabi.script-conditions-enforced",
    Level.ERROR,
    ld_manual("Other Linker Script Commands", "Miscellaneous-Commands"),
    breaks="an image that its own script calls wrong is made without an error",
    feature="script",
    show=_SHOW,
)
@with_output
def script_conditions_enforced(model: OutputModel) -> Findings:
    """A link fails if an ASSERT is false, a region overflows, or a reference breaks NOCROSSREFS.

    Each condition is worked out again from the addresses that the output has. One that needs a value which the output
    does not show is undecided.
    """
    return _findings(model, Check.CONDITIONS)


@link_rule(
    "gabi.linker-symbols-right",
    Level.ERROR,
    practice("end(3), and what GNU ld, gold, LLD and mold define"),
    breaks="start-up code, allocators and tables that are found through such symbols",
    show=_SHOW,
)
@with_output
def linker_symbols_right(model: OutputModel) -> Findings:
    """The symbols that a linker defines by itself mark what they are named for.

    `__start_X`, `__stop_X` and the bounds of the arrays are their section's; `_DYNAMIC` and `__ehdr_start` are the
    dynamic section and the header. Without a script, `_etext`, `_edata` and `_end` are at the edge of a section that is
    not before the end of `.text`, `.data` and `.bss`.
    """
    return _findings(model, Check.OWN_SYMBOLS)


@link_rule(
    "gabi.address-options-obeyed",
    Level.ERROR,
    ld_manual("--section-start, -Ttext and -Ttext-segment"),
    breaks="boot code and firmware, which run only at their address",
    show=_SHOW,
)
@with_output
def address_options_obeyed(model: OutputModel) -> Findings:
    """`--section-start`, `-Ttext`, `-Tdata` and `-Tbss` place their section, and `--image-base` the first segment.

    gold gives the address of the three short ones to the section's segment, which passes too.
    """
    return _findings(model, Check.OPTIONS)
