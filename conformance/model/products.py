"""What a tool says of itself in `--version`. It groups releases for people; no verdict depends on it."""

import re

# Others claim to be compatible with GNU ld, so those names count only at the start.
_FAMILIES = {
    r"\bmold\b": "mold",
    r"\bLLD\b": "lld",
    r"^Wild\b": "wild",
    r"^GNU gold\b": "gold",
    r"^GNU ld\b": "gnu-ld",
    r"^GNU assembler\b": "gnu-as",
    r"^GNU strip\b": "gnu-strip",
    r"^GNU objcopy\b": "gnu-objcopy",
    r"^llvm-strip\b": "llvm-strip",
    r"^llvm-objcopy\b": "llvm-objcopy",
    r"\bLLVM version\b": "llvm-mc",
}
POST_PROCESSORS = ("gnu-strip", "gnu-objcopy", "llvm-strip", "llvm-objcopy", "patchelf", "dwz", "debugedit", "lief")
ASSEMBLERS = ("gnu-as", "llvm-mc")
_TITLES = {"gnu-ld": "GNU ld", "lld": "LLD", "gnu-as": "GNU as", "lief": "LIEF"}
_TITLES |= {"gnu-strip": "GNU strip", "gnu-objcopy": "GNU objcopy"}
_RELEASE = re.compile(r"\d+(?:\.\d+)+")


def family_of(version: str, name: str) -> str:
    """The product. A tool that the suite does not know is a product of its own."""
    return next((family for pattern, family in _FAMILIES.items() if re.search(pattern, version)), name)


def release_of(version: str) -> str:
    """gold's own number, 1.16 for years, says less than that of the binutils before it."""
    of_binutils = re.match(r"GNU gold \(.* (\d+\.\d[\d.]*)\S*\)", version)
    found = _RELEASE.search(of_binutils[1] if of_binutils else re.sub(r"\(.*?\)", "", version))
    return found[0] if found else ""


def title_of(family: str) -> str:
    return _TITLES.get(family, family)


def public_version(version: str) -> str:
    """Without the repository and commit that LLD prints, which may be a private address or path."""
    return re.sub(r" \([^()]*/[^()]*\)", "", version)
