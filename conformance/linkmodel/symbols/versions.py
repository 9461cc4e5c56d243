"""The version of each definition, from `.symver` and the version script, and which that script makes local.

No manual says which of two patterns wins, and linkers differ. So an answer counts only if the orders of GNU ld
(`bfd_find_version_for_sym`), LLD (`scanVersionScript`) and mold (`apply_version_script`) all give it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from conformance.formats.globs import glob
from conformance.formats.scripts.tree import Pattern
from conformance.linkmodel.arrays import NONE, Ints, Mask, counts_of, mask_of, nones, numbered
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.stage import Stage

_STAR, _WILDCARD, _EXACT = 1, 2, 3
_LOCAL = -2
_SPELT_ALIKE = re.compile(r"(?!.*std::)[\w:~(), *&]*")
"""GNU's demangler and LLVM's differ on templates, operators, abbreviations and more."""


class _Scope(NamedTuple):
    """The patterns of one kind in the `global` or `local` part of one node."""

    node: int
    exported: bool
    tier: int
    demangled: bool


_PRECEDENCES: tuple[Callable[[_Scope], tuple[int, ...]], ...] = (
    lambda one: (one.tier, -one.node, one.exported) if one.tier == _EXACT else (one.tier, one.exported, one.node),
    lambda one: (one.tier, -one.node if one.tier == _EXACT else one.node, one.exported),
    lambda one: (one.tier == _EXACT and not one.demangled, one.exported, one.node),
)


class Matcher:
    """Matches patterns against the names that the inputs define."""

    def __init__(self, inputs: Inputs) -> None:
        symbols, rows = inputs.symbols, np.append(inputs.definitions, inputs.ir_definitions)
        self._inputs = inputs
        self._names, first = np.unique(symbols.name[rows], return_index=True)
        self._bases = symbols.base[rows[first]]
        self._spellings: dict[str, list[str]] = {}
        self.unsure = mask_of([], len(inputs.names))
        """The names on which the linkers' ways of matching may have differed so far."""

    def matching(self, patterns: Iterable[Pattern]) -> Mask:
        matching = mask_of([], len(self._inputs.names))
        by_language: dict[str, list[Pattern]] = {}
        for pattern in patterns:
            by_language.setdefault(pattern.language, []).append(pattern)
        for language, own in by_language.items():
            if any(one.text == "*" and not one.quoted for one in own):
                matching[self._names] = True
                continue
            texts, literal = self._spelt_for(language), {one.text for one in own if one.quoted or not one.has_wildcard}
            found = np.append(
                self._names[np.fromiter(map(literal.__contains__, texts), bool)],
                self._globbed(texts, [one for one in own if one.has_wildcard and not one.quoted]),
            )
            matching[found] = True
            if language != "C":
                # gold matches only the names that it could demangle.
                self.unsure[found] |= ~self._inputs.names.starting("_Z")[found]
            else:
                # GNU ld's manual calls a quoted name literal, but LLD and mold expand its wildcards.
                self.unsure[self._globbed(texts, [one for one in own if one.has_wildcard and one.quoted])] = True
        return matching

    def _globbed(self, texts: list[str], patterns: Sequence[Pattern]) -> Ints:
        if not patterns:
            return self._names[:0]
        matches = re.compile("|".join(glob(one.text).pattern for one in patterns)).match
        found: Ints = self._names[np.fromiter(map(bool, map(matches, texts)), bool)]
        # Whether `?` takes a byte or a character depends on the linker, and for GNU ld on its locale.
        for name, text in zip(self._names.tolist(), texts, strict=True):
            if not text.isascii():
                self.unsure[name] |= bool(matches(text)) != bool(
                    matches(text.encode(errors="replace").decode("latin-1"))
                )
        return found

    def _spelt_for(self, language: str) -> list[str]:
        if language not in self._spellings:
            texts = [self._inputs.names.texts[base] for base in self._bases.tolist()]
            self._spellings[language] = texts if language == "C" else self._demangled(texts, language)
        return self._spellings[language]

    def _demangled(self, texts: list[str], language: str) -> list[str]:
        import pycxxfilt

        spelt = []
        for name, text in zip(self._names.tolist(), texts, strict=True):
            mangled = text.startswith(("_Z", "_R"))
            try:
                plain = pycxxfilt.demangle(text) if mangled else text
            except ValueError:
                plain = None
            self.unsure[name] |= mangled and not (language == "C++" and plain and _SPELT_ALIKE.fullmatch(plain))
            spelt.append(plain or text)
        return spelt


class Versions(Stage):
    """Its columns are by name."""

    def __init__(self, request: Request, inputs: Inputs) -> None:
        self._inputs, size = inputs, len(inputs.names)
        self.texts = list(dict.fromkeys(["", *(pattern.version for pattern in request.version_patterns)]))
        self.version = np.zeros(size, np.int64)
        """A position in `texts`, or NONE where linkers differ."""
        self.local, self.maybe_local = mask_of([], size), mask_of([], size)
        self.listed, self.exported_by_name = mask_of([], size), mask_of([], size)
        """On a dynamic list, or named by `--export-dynamic-symbol` and its like."""
        self.unsure = mask_of([], size)
        scopes: dict[_Scope, Mask] = {}
        if request.version_patterns or request.dynamic_list or request.export_patterns:
            matcher = Matcher(inputs)
            scopes = self._match_scopes(matcher, request.version_patterns)
            self._follow_script(scopes)
            self.listed = matcher.matching(one for one in request.dynamic_list if not one.local)
            self.exported_by_name = matcher.matching(one for one in request.export_patterns if not one.local)
            self.unsure = matcher.unsure
        self._follow_symver(scopes)
        self.freeze()

    def _match_scopes(self, matcher: Matcher, patterns: list[Pattern]) -> dict[_Scope, Mask]:
        nodes = {text: node for node, text in enumerate(self.texts)}
        grouped: dict[_Scope, list[Pattern]] = {}
        for one in patterns:
            tier = _EXACT if one.quoted or not one.has_wildcard else _STAR if one.text == "*" else _WILDCARD
            scope = _Scope(node=nodes[one.version], exported=not one.local, tier=tier, demangled=one.language != "C")
            grouped.setdefault(scope, []).append(one)
        return {scope: matcher.matching(own) for scope, own in grouped.items()}

    def _follow_script(self, scopes: dict[_Scope, Mask]) -> None:
        answers = np.zeros((len(_PRECEDENCES), len(self.version)), np.int64)
        for answer, precedence in zip(answers, _PRECEDENCES, strict=True):
            for scope in sorted(scopes, key=precedence):
                answer[scopes[scope]] = scope.node if scope.exported else _LOCAL
        self.local, self.maybe_local = (answers == _LOCAL).all(axis=0), (answers == _LOCAL).any(axis=0)
        agreed = (answers == answers[0]).all(axis=0)
        self.version = np.where(agreed & ~self.maybe_local, answers[0], NONE)

    def _follow_symver(self, scopes: dict[_Scope, Mask]) -> None:
        """A version in the name wins over the script. Only its own node, or the very name, may still hide it."""
        inputs, symbols, size = self._inputs, self._inputs.symbols, len(self.version)
        rows = inputs.definitions[symbols.version[inputs.definitions] != NONE]
        if not len(rows):
            return
        family = inputs.definitions[mask_of(symbols.name[rows], size)[symbols.name[inputs.definitions]]]
        places = numbered(symbols.name[family], symbols.header[family], symbols.value[family])[0]
        has_one_place = counts_of(symbols.name[family[places]], size) == 1
        stated = nones(size)
        for row in rows.tolist():
            name, text = symbols.name[row], inputs.names.texts[symbols.version[row]]
            self.texts += [] if text in self.texts else [text]
            node = self.texts.index(text)
            hits = [scope for scope, matching in scopes.items() if matching[name]]
            own = [scope for scope in hits if scope.node == node and text]
            is_outranked = bool(own) and not max(own, key=lambda scope: (scope.tier, scope.exported)).exported
            by_name = any(scope.tier == _EXACT and not scope.exported for scope in hits)
            is_plain = has_one_place[name] and stated[name] in (NONE, node) and (text or name == symbols.base[row])
            self.local[name] = False
            self.maybe_local[name] = by_name or is_outranked or not is_plain
            self.version[name] = stated[name] = node if is_plain else NONE
        for row in rows[symbols.name[rows] != symbols.base[rows]].tolist():
            name, base = symbols.name[row], symbols.base[row]
            if stated[base] == NONE:
                # `.symver f, f@V` leaves a plain `f`, which linkers hide or not.
                self.maybe_local[base], self.local[base], self.version[base] = True, False, NONE
            elif stated[base] == stated[name]:
                self.maybe_local[name] = True
