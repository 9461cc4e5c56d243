"""Every cause of doubt, with its reach: options, script commands, inputs and machines that are not modelled."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from conformance.base import constants as c
from conformance.formats.elf import Elf
from conformance.formats.globs import glob
from conformance.formats.link_command import LinkCommand, listed_name
from conformance.formats.link_options import DOUBTED, Reach
from conformance.linkmodel.arrays import NONE, Mask, at, distinct, mask_of
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.doubts.doubts import OF_THE_WHOLE, Aspect, Doubt, Doubts
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.symbols.table import SymbolTable

_SYMBOL_TABLES = (".dynamic", ".dynsym", ".dynstr", ".gnu.version", ".gnu.version_d", ".gnu.version_r")
_REFERENCE_TABLES = (".got", ".got.plt", ".plt", ".rela.dyn", ".rela.plt", ".rel.dyn", ".rel.plt", ".relr.dyn")
_UNPLACEABLE = Aspect.CONTENTS | Aspect.SURVIVAL


def doubts_of(request: Request, inputs: Inputs, symbols: SymbolTable) -> Doubts:
    causes = _Causes(request, inputs, symbols)
    return Doubts(inputs, [*causes.options(), *causes.unread(), *causes.script(), *causes.names(), *causes.sections()])


def overwritten_in(output: Elf, request: Request, inputs: Inputs) -> Doubt | None:
    """The one doubt that the output raises: it was let to store sections over one another, and does."""
    option = request.command.last_of("no-check-sections", "noinhibit-exec")
    ranges = sorted((one.offset, one.size) for one in output.sections if one.has_bytes and one.size) if option else []
    if all(start + size <= following for (start, size), (following, _) in pairwise(ranges)):
        return None
    why = f"--{option} lets sections overwrite one another in the file"
    return Doubt(what="the contents", why=why, aspects=_UNPLACEABLE, sections=inputs.allocated)


class _Causes:
    def __init__(self, request: Request, inputs: Inputs, symbols: SymbolTable) -> None:
        self._request, self._inputs, self._symbols = request, inputs, symbols
        self._sections = np.ones(len(inputs), bool)
        self._names = mask_of(inputs.key, len(inputs.names)) | mask_of(
            inputs.symbols.name[inputs.definitions], len(inputs.names)
        )
        """The objects' globals."""
        self._names[0] = False

    def options(self) -> Iterator[Doubt]:
        request = self._request
        for command in (request.command, *request.partial_commands):
            yield from (self._everything(f"{option} is not known") for option in command.unknown)
            yield from self._doubted_options(command)
        for command in request.partial_commands:
            if command.values("script"):
                yield self._everything("a partial link had a script")
            elif command.gc_sections:
                why = "a partial link collected garbage"
                yield Doubt(what="which sections stay", why=why, aspects=Aspect.SURVIVAL, sections=self._sections)
        command = request.command
        if command.has("shared") and command.last_of("shared", "pie", "no-pie") != "shared":
            yield self._either_kind()
        if command.last("orphan-handling") == "discard":
            orphans = ~self._inputs.matching.all_and_any([True] * len(request.script.takers))[0]
            why = "--orphan-handling=discard is not modelled"
            yield Doubt(what="whether orphans stay", why=why, aspects=Aspect.SURVIVAL, sections=orphans)
        if command.last_keyword("rewrite-endbr", "norewrite-endbr") == "rewrite-endbr":
            yield Doubt(
                what="which landing pads stay", why="-z rewrite-endbr is not modelled", aspects=Aspect.UNCHECKED
            )
        for problem in request.unreadable_lists:
            yield Doubt(what="exports and versions", why=problem, aspects=Aspect.EXPORT, names=self._names)

    def _everything(self, why: str) -> Doubt:
        return Doubt(what="anything", why=why, aspects=Aspect.EVERYTHING, sections=self._sections, names=self._names)

    def _either_kind(self) -> Doubt:
        return Doubt(
            what="the kind of file, and its exports",
            why="linkers differ on -shared before -pie or -no-pie",
            aspects=Aspect.HEADERS | Aspect.EXPORT | Aspect.REFERENCES,
            sections=self._using_thread_local(),
            names=self._names,
        )

    def _using_thread_local(self) -> Mask:
        inputs = self._inputs
        thread_local = (inputs.symbols.type == c.STT_TLS) | at(inputs.thread_local, inputs.symbol_section)
        return mask_of(inputs.source[at(thread_local, inputs.operand)], len(inputs))

    def _doubted_options(self, command: LinkCommand) -> Iterator[Doubt]:
        for (name, value), words in zip(command.items, command.spellings, strict=True):
            reach = DOUBTED.get(listed_name(name, value))
            if reach and command.has(name):
                why = f"{' '.join(words)} is not modelled"
                yield replace(self._reach_of(reach, value or ""), why=why)

    def _reach_of(self, reach: Reach, value: str) -> Doubt:
        inputs, names = self._inputs, self._names

        def of_sections(what: str, aspects: Aspect, sections: Mask) -> Doubt:
            return Doubt(what=what, why="", aspects=aspects, sections=sections)

        def of_names(what: str, aspects: Aspect, names: Mask) -> Doubt:
            return Doubt(what=what, why="", aspects=aspects, names=names)

        match reach:
            case Reach.ANYTHING:
                return self._everything("")
            case Reach.ADDRESSES:
                return Doubt(what="the addresses that are asked for", why="", aspects=Aspect.UNCHECKED)
            case Reach.ORDER:
                return of_sections("the order of sections", Aspect.ORDER, self._sections)
            case Reach.LAYOUT:
                return of_sections("the layout", Aspect.LAYOUT, self._sections)
            case Reach.SURVIVAL:
                return of_sections("which sections stay", Aspect.SURVIVAL, self._sections)
            case Reach.NAMED_SECTION:
                return of_sections(f"whether {value} stays", Aspect.SURVIVAL, inputs.named(glob(value).match))
            case Reach.CODE:
                return of_sections("the code", Aspect.CONTENTS, inputs.executable)
            case Reach.REFERENCES:
                return of_sections("where references lead", Aspect.REFERENCES, self._sections)
            case Reach.PLATFORM_REFERENCES:
                sources = mask_of(inputs.source[inputs.howtos.by_platform[inputs.howto]], len(inputs))
                return of_sections("where references lead", Aspect.REFERENCES, sources)
            case Reach.DEFINITIONS:
                return of_names("the globals' addresses", Aspect.DEFINITION, names)
            case Reach.IFUNCS:
                ifuncs = mask_of(inputs.symbols.name[inputs.symbols.type == c.STT_GNU_IFUNC], len(names))
                return of_names("references to ifuncs", Aspect.DEFINITION, names & ifuncs)
            case Reach.LIBRARIES:
                lacking = names & ~self._symbols.defined
                return of_names("imports and needed libraries", Aspect.DEFINITION | Aspect.LIBRARIES, lacking)
            case Reach.EXPORTS:
                return of_names("exports and versions", Aspect.EXPORT, names)
            case Reach.HEADERS:
                return Doubt(what="the entry point", why="", aspects=Aspect.HEADERS)

    def unread(self) -> Iterator[Doubt]:
        """Such an input may define any name that is not firmly defined, hide any, and hold an earlier COMDAT copy."""
        inputs, unread = self._inputs, self._request.files.unread
        if all(one.is_from_ir for one in unread):
            yield from (self._generated_code(one.why) for one in unread)
            return
        why = unread[0].why + (f", and {len(unread) - 1:,} more inputs are not read" if len(unread) > 1 else "")
        later = inputs.position[inputs.file] >= min(one.position for one in unread)
        yield Doubt(
            what="an input, and what it may define",
            why=why,
            aspects=_UNPLACEABLE | Aspect.DEFINITION | Aspect.LIBRARIES,
            sections=later & at(inputs.comdat, inputs.group),
            names=self._names & ~self._symbols.firm,
        )
        if self._request.shared or inputs.libraries.files or self._request.given("dynamic-linker", "pie"):
            yield Doubt(
                what="exports", why="an input that is not read may hide any", aspects=Aspect.EXPORT, names=self._names
            )

    def _generated_code(self, why: str) -> Doubt:
        """It defines what the IR does. Assembly in the IR may also supply what would else be undefined."""
        inputs, symbols = self._inputs, self._symbols
        needed = mask_of(inputs.key[~inputs.symbols.defined & (inputs.symbols.binding != c.STB_WEAK)], len(self._names))
        lacking = needed & (symbols.count == 0) & ~symbols.shared.defines[symbols.base] & ~symbols.linkers_own
        return Doubt(
            what="the code that came from IR",
            why=why,
            aspects=_UNPLACEABLE | Aspect.DEFINITION | Aspect.LIBRARIES,
            sections=inputs.has_ir_copy,
            names=self._names & (symbols.in_ir | lacking) & ~symbols.firm,
        )

    def script(self) -> Iterator[Doubt]:
        request, inputs, script = self._request, self._inputs, self._request.script
        yield from map(self._everything, script.problems)
        if "OUTPUT" in script.directives and not request.command.last("output"):
            yield self._everything(f"{script.directives['OUTPUT'][0].where} names the output")
        if not request.scripted:
            return
        name = next((one.name for one in script.files if one.given), script.files[0].name if script.files else "")
        why = f"{name} takes the place of the linker's own rules"
        yield Doubt(what="the layout", why=why, aspects=Aspect.LAYOUT, sections=self._sections, answered=True)
        yield from self._discarded_tables(name)
        matching = inputs.matching
        undecided = matching.may_be_discarded & ~matching.discarded
        undecided |= (
            matching.unknown & inputs.named(lambda section: script.discards(section) is not False)
            if matching.unknown.any()
            else False
        )
        why = f"linkers differ on whether a /DISCARD/ of {name} takes them"
        yield Doubt(what="whether some sections stay", why=why, aspects=Aspect.SURVIVAL, sections=undecided)
        yield from self._changed_kinds(name)
        if "PHDRS" in script.directives and c.PT_TLS not in {one.type for one in script.segments}:
            what, why = "thread-local references", f"{name} declares no PT_TLS"
            yield Doubt(what=what, why=why, aspects=Aspect.REFERENCES, sections=self._using_thread_local())

    def _discarded_tables(self, name: str) -> Iterator[Doubt]:
        """A script may take away what the linker makes for the loader."""
        request, script = self._request, self._request.script
        if not (request.shared or request.command.has("pie") or self._inputs.libraries.files):
            return
        lost = [table for table in _SYMBOL_TABLES if script.discards(table) is not False]
        lost += (
            ["PT_DYNAMIC"]
            if "PHDRS" in script.directives and c.PT_DYNAMIC not in {one.type for one in script.segments}
            else []
        )
        # An image that imports and exports nothing loses nothing by that.
        is_alone = not request.shared and not self._inputs.libraries.files
        if lost:
            what, why = "what the loader is told", f"{name} may leave out {lost[0]}"
            yield Doubt(what=what, why=why, aspects=Aspect.EXPORT | OF_THE_WHOLE, names=self._names, answered=is_alone)
            imports = self._names & ~self._symbols.defined & ~self._symbols.assigned
            yield Doubt(what="imports", why=why, aspects=Aspect.DEFINITION, names=imports)
        for table in [table for table in _REFERENCE_TABLES if script.discards(table) is not False][:1]:
            what, why = "where references lead", f"{name} may discard {table}"
            yield Doubt(what=what, why=why, aspects=Aspect.REFERENCES, sections=self._inputs.allocated)

    def _changed_kinds(self, name: str) -> Iterator[Doubt]:
        """Sections that do not stay what they were."""
        inputs, takers = self._inputs, self._request.script.takers
        matching, has_room = inputs.matching, inputs.size > 0
        emptied = matching.all_and_any([one.section.kind == "NOLOAD" for one in takers])[1] & inputs.has_bytes
        why = f"{name} may leave out their bytes"
        yield Doubt(what="some sections under NOLOAD", why=why, aspects=_UNPLACEABLE, sections=emptied & has_room)
        unloaded = matching.all_and_any([one.section.is_unallocated for one in takers])[1] & inputs.allocated
        why = f"{name} makes them unallocated"
        yield Doubt(what="some sections", why=why, aspects=_UNPLACEABLE, sections=unloaded & has_room)
        loaded = {
            takers[number].section for number in distinct(matching.taker[:, inputs.allocated].ravel()) if number >= 0
        }
        joining = matching.all_and_any([one.section in loaded and not one.section.discards for one in takers])[1]
        why = f"{name} puts them among allocated ones"
        joining &= ~inputs.allocated & has_room & inputs.copied & ~unloaded
        yield Doubt(what="some unallocated sections", why=why, aspects=_UNPLACEABLE, sections=joining)

    def names(self) -> Iterator[Doubt]:
        request, inputs, symbols = self._request, self._inputs, self._symbols
        # A script's plain assignment prevails in every linker.
        prevails = inputs.names.mask(request.assigned - request.definitions.keys()) & (not request.relocatable)
        overridden = symbols.assigned & (symbols.count > 0) & ~prevails
        why = "an object defines them, and so does --defsym or a script"
        yield Doubt(what="some symbols", why=why, aspects=Aspect.DEFINITION, names=overridden)
        why = "linkers differ on how a name with a version and one without combine"
        yield Doubt(what="some symbols", why=why, aspects=Aspect.DEFINITION, names=self._tangled_versions())
        why = "linkers differ on how they match a wildcard or demangle a name"
        unsure = symbols.versions.unsure & ~symbols.with_visibility(inputs.linked, c.STV_HIDDEN, c.STV_INTERNAL)
        yield Doubt(what="some exports and versions", why=why, aspects=Aspect.EXPORT, names=unsure)
        why = "linkers differ on whether a library's definition replaces them"
        rivalled = symbols.common & symbols.shared.defines
        yield Doubt(what="some common symbols", why=why, aspects=Aspect.DEFINITION, names=rivalled)
        if prefix := inputs.howtos.relocator.gateway_prefix:
            gated = inputs.names.mask(text[len(prefix) :] for text in inputs.names.texts if text.startswith(prefix))
            why = "the linker moves them to secure gateways"
            yield Doubt(what="some functions", why=why, aspects=Aspect.DEFINITION, names=gated)
        if request.given("no-define-common"):
            what, why = "common symbols", "--no-define-common is not modelled"
            yield Doubt(what=what, why=why, aspects=Aspect.DEFINITION, names=symbols.common)

    def _tangled_versions(self) -> Mask:
        """A reference to `f@V` that only a plain `f` could satisfy; `f@V` beside `f@@V`, or as an alias of `f`."""
        inputs, symbols = self._inputs, self._symbols
        names = np.arange(len(inputs.names))
        versions = symbols.versions.version
        has_plain_twin = self._names & (symbols.base != names) & (symbols.count[symbols.base] > 0)
        same_version = (versions == versions[symbols.base]) & (versions != NONE)
        tangled: Mask = has_plain_twin & ((symbols.count == 0) | same_version)
        tangled[symbols.base[tangled & (symbols.count > 0)]] = True
        twins = np.flatnonzero(has_plain_twin & (symbols.count > 0))
        ours, theirs = symbols.likeliest[twins], symbols.likeliest[symbols.base[twins]]
        is_alias = (inputs.symbols.header[ours] == inputs.symbols.header[theirs]) & (
            inputs.symbols.value[ours] == inputs.symbols.value[theirs]
        )
        tangled[symbols.base[twins[is_alias]]] = True
        return tangled

    def sections(self) -> Iterator[Doubt]:
        inputs = self._inputs
        if not self._request.relocatable:
            split = inputs.of_files(inputs.named(".note.GNU-split-stack".__eq__))
            # GCC's start files have the note, but no such prologue.
            calls = at(inputs.symbols.name == inputs.names.number("__morestack"), inputs.relocations.symbol)
            split &= inputs.executable & mask_of(inputs.source[calls], len(inputs))
            why = "the linker rewrites the prologues of -fsplit-stack"
            yield Doubt(what="some code", why=why, aspects=Aspect.CONTENTS, sections=split)
        if not inputs.howtos.knows_machine:
            why = "the relocations and relaxations of this machine are not known"
            aspects = Aspect.REFERENCES if self._request.relocatable else Aspect.CONTENTS
            relocated = np.diff(inputs.first_relocation) > 0
            sections = relocated if self._request.relocatable else inputs.executable
            yield Doubt(what="the code", why=why, aspects=aspects, sections=sections)
        if (inputs.type == c.SHT_LLVM_SYMPART).any() and not self._request.relocatable:
            yield Doubt(
                what="references, exports and segments",
                why="LLD's partitions are not modelled",
                aspects=Aspect.EVERYTHING & ~Aspect.CONTENTS & ~Aspect.SURVIVAL,
                sections=self._sections,
                names=self._names,
            )
