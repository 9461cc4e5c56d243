"""What probes ask of a linker."""

from conformance.toolchains.features.basic import occurrences
from conformance.toolchains.probing import ENTRY_POINT, Workbench, feature


@feature("gc-retain")
def gc_retain(bench: Workbench) -> bool:
    """Keep an unused section that has SHF_GNU_RETAIN under --gc-sections."""
    retained = '    .section .retained,"aR",%progbits\n    .ascii "<RETAINED>"\n'
    return occurrences(bench.link("--gc-sections", bench.assemble(ENTRY_POINT + retained)), "<RETAINED>") == 1
