"""Random valid graphs of sections, groups, flags and references, written as cases."""

import json
import random
from dataclasses import dataclass, field

from conformance.engine.selection import Selection
from conformance.model.subjects import Link

_KINDS = {
    "text": (".text.", "ax", "%progbits"),
    "data": (".data.", "aw", "%progbits"),
    "rodata": (".rodata.", "a", "%progbits"),
    "c-name": ("table", "aw", "%progbits"),
    "unknown": (".odd", "a", "%0x6abc0001"),
    "unloaded": (".info", "", "%progbits"),
    "debug": (".debug_x", "", "%progbits"),
    "excluded": (".private", "e", "%progbits"),
    "note": (".note.n", "a", "%note"),
    "unloaded-note": (".note.u", "", "%note"),
    "strings": (".rodata.str", "aMS", "%progbits,1"),
    "zeros": (".bss.", "aw", "%nobits"),
    "unloaded-record": (".sizes", "", "%progbits"),
    "record": (".meta", "a", "%progbits"),
}
_TARGETS = ("text", "data", "rodata", "c-name", "unknown", "strings", "zeros")
_WITHOUT_WORDS = ("unloaded", "unloaded-note", "strings", "zeros")


@dataclass
class Node:
    number: int
    kind: str
    file: int
    group: str
    retained: bool
    symbol: str
    binding: str
    references: list = field(default_factory=list)
    describes: "Node | None" = None


def _nodes(rng, files):
    nodes = []
    for number in range(rng.randint(3, 12)):
        kind = rng.choice(["text", "text", "data", *_KINDS])
        file, group = rng.randrange(files), rng.choice(["", "", "", "g1,comdat", "g2,comdat", "plain"])
        node = Node(number, kind, file, group, rng.random() < 0.12, f"s{number}", rng.choice(["", ".globl"]))
        if kind.endswith("record"):
            hosts = [other for other in nodes if other.file == file and other.kind in ("text", "data")]
            hosts = [other for other in hosts if other.binding != ".weak"]
            if not hosts:
                continue
            node.describes = rng.choice(hosts)
            node.group, node.retained, node.references = node.describes.group, False, [node.describes.symbol]
        if kind in ("text", "data") and rng.random() < 0.3:
            # Copies of a group, and plain sections, define the same weak symbol.
            shared = f"weak_{group.partition(',')[0]}"
            if not any((other.file, other.symbol) == (file, shared) for other in nodes):
                node.symbol, node.binding = shared, ".weak"
        nodes.append(node)
    return nodes


def _reachable_from(source, target, nodes):
    """Whether the reference is valid whichever COMDAT copy wins."""
    if target.kind not in _TARGETS:
        return False
    if target.binding == ".weak":
        return True
    if (source.file, source.group) == (target.file, target.group) or (source.file == target.file and not target.group):
        return True
    contested = "comdat" in target.group and any(n.group == target.group and n.file != target.file for n in nodes)
    return bool(target.binding) and not contested


def _text(node, rng):
    prefix, flags, kind = _KINDS[node.kind]
    # GNU as takes no `unique` after a group that is not COMDAT.
    numbered = node.group == "plain" or (not node.describes and rng.random() < 0.7)
    name = prefix + str(node.number) * numbered
    flags += "R" * node.retained + "o" * bool(node.describes) + "G" * bool(node.group)
    extras = [node.describes.symbol] if node.describes else []
    lines = [",".join([f'.section {name.rstrip(".")},"{flags}"', kind, *extras, *filter(None, [node.group])])]
    lines[0] += f",unique,{node.number + 1}" * (not numbered)
    lines.append(f".balign {4 if 'note' in node.kind else 1 if node.kind == 'strings' else rng.choice([1, 1, 8, 32])}")
    if "note" in node.kind:
        lines += [f".long 4, {8 + 8 * len(node.references)}, 77", '.asciz "Tst"']
    # Twins share a marker, so that they can be folded.
    marker = "<TWIN00>" if node.kind == "text" and rng.random() < 0.3 else f"<SEC{node.number:03}>"
    lines += [f"{node.binding} {node.symbol}"] * bool(node.binding) + [f"{node.symbol}:"]
    lines.append({"zeros": ".zero 8", "strings": f'.asciz "{marker}"'}.get(node.kind, f'.ascii "{marker}"'))
    return "\n".join([*lines, *(f".dc.a {name}" for name in node.references)]) + "\n"


def random_case(seed, icf=False):
    rng = random.Random(seed)
    files = rng.randint(1, 3)
    nodes = _nodes(rng, files)
    entry = Node(-1, "text", 0, "", False, "_start", ".globl")
    for node in (entry, *nodes):
        targets = [target for target in nodes if _reachable_from(node, target, nodes)]
        if targets and node.kind not in _WITHOUT_WORDS:
            node.references += [rng.choice(targets).symbol for _ in range(rng.choice([0, 1, 1, 2]))]
    entry.references += ["__start_table"] * (rng.random() < 0.3)
    sources = ['.text\n.globl _start\n_start:\n.ascii "<ENTRY>."\n' + "".join(f".dc.a {n}\n" for n in entry.references)]
    sources += [""] * (files - 1)
    for node in nodes:
        sources[node.file] += _text(node, rng)
    weak = {"__start_table", *(node.symbol for node in nodes if node.binding == ".weak")}
    sources = [f".weak {', '.join(sorted(weak))}\n{text}" for text in sources]
    objects = [f"f{index}.o" for index in range(files)]
    options = "--gc-sections " * (rng.random() < 0.75) + "--icf=all " * (icf and rng.random() < 0.5)
    options += rng.choice(["", "", "", "-s ", "-pie -z notext ", "-shared -z notext "])
    joined = rng.choice([0, 0, *range(1, files + 1)])
    steps = [f"ld -r {' '.join(objects[:joined])} -o mid.o"] * bool(joined)
    steps.append(f"ld {options}{'mid.o ' * bool(joined)}{' '.join(objects[joined:])} -o out")
    rules = [rule.id for rule in Selection(("gabi",)).rules(Link)]
    header = {"title": f"Graph {seed}", "rules": rules, "steps": steps, "refusal": "fail"}
    lines = ["# /// case", *(f"# {key} = {json.dumps(value)}" for key, value in header.items()), "# ///"]
    stack = '.section .note.GNU-stack,"",%progbits'
    return "\n".join(lines + [f"#--- f{index}.s\n{text}{stack}" for index, text in enumerate(sources)]) + "\n"
