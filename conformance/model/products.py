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
    r"^patchelf\b": "patchelf",
    r"^dwz\b": "dwz",
    r"\bdebugedit\b": "debugedit",
    r"^LIEF\b": "lief",
}
POST_PROCESSORS = ("gnu-strip", "gnu-objcopy", "llvm-strip", "llvm-objcopy", "patchelf", "dwz", "debugedit", "lief")
ASSEMBLERS = ("gnu-as", "llvm-mc")
_TITLES = {"gnu-ld": "GNU ld", "lld": "LLD", "gnu-as": "GNU as", "lief": "LIEF"}
_TITLES |= {"gnu-strip": "GNU strip", "gnu-objcopy": "GNU objcopy"}
_PROGRAMS = {
    "gnu-ld": ("ld", "ld.bfd"),
    "gold": ("ld", "gold", "ld.gold"),
    "lld": ("ld", "ld.lld"),
    "mold": ("ld", "ld.mold", "mold"),
    "wild": ("ld", "wild"),
    "gnu-as": ("as",),
    "llvm-mc": ("llvm-mc",),
}
_RELEASE = re.compile(r"\d+(?:\.\d+)+")


def family_of(version: str, name: str) -> str:
    """The product. A tool that the suite does not know is a product of its own."""
    return next((family for pattern, family in _FAMILIES.items() if re.search(pattern, version)), name)


def mark_of(version: str) -> str:
    """A pattern for `grep -E` that tells the product by its `--version`. For an unknown one, its first word."""
    if pattern := next((pattern for pattern in _FAMILIES if re.search(pattern, version)), ""):
        return pattern.replace(r"\b", "")
    word = re.match(r"[A-Za-z][\w-]*", version)
    return f"^{word[0]}" if word else ""


def programs_of(family: str) -> tuple[str, ...]:
    """The names under which it is installed. The last is its own."""
    return _PROGRAMS.get(family, ())


def release_of(version: str) -> str:
    """gold's own number, 1.16 for years, says less than that of the binutils before it."""
    of_binutils = re.match(r"GNU gold \(.* (\d+\.\d[\d.]*)\S*\)", version)
    found = _RELEASE.search(of_binutils[1] if of_binutils else re.sub(r"\(.*?\)", "", version))
    return found[0] if found else ""


def title_of(family: str) -> str:
    return _TITLES.get(family, family)


def release_title(version: str, name: str) -> str:
    """Such as `LLD 22.1.6`, which holds on any machine. For an unknown product, the name that it was given."""
    family = family_of(version, "")
    return f"{title_of(family)} {release_of(version)}".strip() if family else name


def public_version(version: str) -> str:
    """Without the repository and commit that LLD prints, which may be a private address or path."""
    return re.sub(r" \([^()]*/[^()]*\)", "", version)
