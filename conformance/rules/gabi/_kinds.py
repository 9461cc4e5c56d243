"""What the gabi rules share."""

from conformance.base import constants as c
from conformance.model.options import Options

DEFAULT_DISCARD_BIT = 0x1000
"""The proposal names no value. This is the first free bit above SHF_COMPRESSED."""

ACCESS_FLAGS = c.SHF_ALLOC | c.SHF_WRITE | c.SHF_EXECINSTR

# Tables with an entry for every function of an object, which linkers edit or relocate leniently.
PER_OBJECT_TABLES = (
    *(".eh_frame", ".sframe", ".gcc_except_table", ".ARM.extab", ".gnu.build.attributes", ".BTF", ".ctf"),
    *(".toc", ".opd", ".got2", ".fixup", ".pdr", ".mdebug", ".xt.", ".PARISC.unwind", ".data.rel.ro.local"),
)


SHOW_MARKERS = "grep -a -o -b '<[A-Z][A-Z0-9_.-]*>' {}"
SHOW_LAYOUT = f"readelf -lSW {{}}; {SHOW_MARKERS}"


def discard_bit(options: Options) -> int:
    """The flag that stands for SHF_OS_NONCONFORMING_DISCARD. Raises ValueError if it is not one free bit."""
    text = options.parameters.get("discard-bit")
    bit = int(text, 0) if text else DEFAULT_DISCARD_BIT
    if bit <= 0 or bit.bit_count() != 1 or bit & 0xFF7:
        raise ValueError(text)
    return bit


SHOW_DYNAMIC = "readelf -d --dyn-syms -W {}"
