"""Which archive members a link takes.

Sound linkers search in different ways. GNU ld and gold go through the command once, and look in an archive only for
what is undefined by then. LLD also looks back. mold ranks the definitions of all files, objects too: the first
global one wins, or else the first weak one. So a member is certain only if every such search takes it, and absent only
if none does.
"""

from dataclasses import dataclass

import numpy as np

from conformance.base import constants as c
from conformance.formats.captures import Told
from conformance.formats.globs import glob
from conformance.linkmodel.arrays import Index, Ints, Mask, ints, least_by, mask_of, numbered
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.inputs.lookups import Lookups
from conformance.linkmodel.stage import Certainty, Stage

_NEVER = 1 << 40
"""An order or position after every input."""


@dataclass(frozen=True, kw_only=True)
class _Asks:
    """References that make a linker look for a definition."""

    name: Ints
    order: Ints
    """Of the file that asks."""
    position: Ints
    """By which GNU ld has read that file."""


class ArchiveSearch(Stage):
    """Its files are the objects of `Lookups`, and then the shared libraries."""

    def __init__(self, request: Request, lookups: Lookups) -> None:
        self._request, self._lookups, self._symbols = request, lookups, lookups.tables.symbols
        self._place_files()
        count = len(lookups.tables.files)
        self.taken = np.full(count, Certainty.CERTAIN, np.int8)
        """For each object and member, whether it is linked."""
        self.unneeded = mask_of([], count)
        """The members that a search takes only in the place of a weak definition that it has read."""
        files = lookups.tables.files
        self._from_ir = np.array([bool(file.ir) for file in files], bool)[self._symbols.file]
        self._generated = np.array([file.is_generated for file in files], bool)[self._symbols.file]
        """By symbol. The search is over before the compiler runs, and is then taken up for what is still undefined."""
        if not all(one.is_from_ir for one in request.files.unread):
            # What we cannot read may need any member, or define what a member would.
            self.taken[self.lazy[:count]] = Certainty.POSSIBLE
        elif self.lazy.any():
            self._list_offers()
            possible = np.ones(count, bool) if request.files.unread else self._possible(overriding=True)
            certain = self._certain(possible)
            if (
                not request.files.unread
                and (self._defined_at[self._offer_name] < self._global_at[self._offer_name]).any()
            ):
                self.unneeded = possible & ~self._possible(overriding=False)
            self.taken[~certain] = Certainty.POSSIBLE
            self.taken[~possible] = Certainty.ABSENT
        self.freeze()

    def _place_files(self) -> None:
        lookups = self._lookups
        numbers = {file: number for number, file in enumerate((*lookups.tables.files, *lookups.libraries.files))}
        files = np.array([numbers[one.file] for one in lookups.entries], np.int64)
        positions = np.array([one.position for one in lookups.entries], np.int64)
        eager = np.array([not (one.lazy or one.as_needed) for one in lookups.entries], bool)
        self.order = least_by(files, np.arange(len(files)), len(numbers), _NEVER)
        """Of each file's first mention."""
        self.position = least_by(files, positions, len(numbers), _NEVER)
        self._last_position = -least_by(files, -positions, len(numbers), _NEVER)
        self.eager_order = least_by(files[eager], np.flatnonzero(eager), len(numbers), _NEVER)
        """Of the first mention that links the file whether or not it is needed."""
        self._is_library = np.arange(len(numbers)) >= len(lookups.tables.files)
        self.lazy: Mask = (self.eager_order == _NEVER) & ~self._is_library

    def _list_offers(self) -> None:
        """The definitions in members and libraries."""
        symbols, libraries, size = self._symbols, self._lookups.libraries, len(self._lookups.names)
        defines = symbols.defined & ~symbols.local & ~self._generated
        common = symbols.shndx == c.SHN_COMMON
        given = np.flatnonzero(defines & ~self.lazy[symbols.file])
        self._in_objects = mask_of(symbols.name[given], size)
        given = given[~common[given]]
        self._defined_at = least_by(symbols.name[given], self.eager_order[symbols.file[given]], size, _NEVER)
        given = given[symbols.binding[given] != c.STB_WEAK]
        self._global_at = least_by(symbols.name[given], self.eager_order[symbols.file[given]], size, _NEVER)
        own = np.flatnonzero(defines & self.lazy[symbols.file])
        wanted = mask_of(symbols.name[own], size)
        # A reference that is not of default visibility binds to no library, if its file is linked.
        self._narrowed = mask_of(symbols.name[symbols.visibility != c.STV_DEFAULT], size)
        shared = np.flatnonzero(libraries.exported & ~libraries.hidden & wanted[libraries.symbols.name])
        self._offer_name = np.append(symbols.name[own], libraries.symbols.name[shared])
        self._offer_file = np.append(
            symbols.file[own], len(self._lookups.tables.files) + libraries.symbols.file[shared]
        )
        self._offer_weak = np.append(symbols.binding[own], libraries.symbols.binding[shared]) == c.STB_WEAK
        self._offer_common = np.append(common[own], np.zeros(len(shared), bool))
        self._offers = Index(self._offer_name)

    def _permitted(self, asks: _Asks, *, overriding: bool = True) -> tuple[Ints, Ints]:
        """The offers that some search gives for each reference, and for each the position of its reference."""
        offers, ask = self._offers.join(asks.name)
        file, name = self._offer_file[offers], asks.name[ask]
        order, weak = self.order[file], self._offer_weak[offers]
        # Every search meets such an offer before any that comes later.
        comes_after_the_reference = self.position[file] > asks.position[ask]
        is_kept_library = self._is_library[file] & (self.eager_order[file] == order)
        may_not_bind = self._offer_common[offers] | (self._is_library[file] & self._narrowed[name])
        ends_search = (comes_after_the_reference | is_kept_library) & ~may_not_bind
        first, first_global = (
            least_by(ask[which], order[which], len(asks.name), _NEVER)[ask]
            for which in (ends_search, ends_search & ~weak)
        )
        reached = (order <= first) | (~weak & (order <= first_global))
        still_undefined = self._defined_at[name] > np.maximum(order, asks.order[ask])
        is_first_weak = (self._defined_at[name] > order) & (self._global_at[name] == _NEVER)
        outranks_objects = np.where(weak, is_first_weak, self._global_at[name] > order)
        outranks_objects &= overriding | (self._defined_at[name] > order)
        permitted = reached & (still_undefined | outranks_objects)
        return offers[permitted], ask[permitted]

    def _asks(self, rows: Ints, names: Ints) -> _Asks:
        files = self._symbols.file[rows]
        # All members of an archive ask alike, and the first is the one that an object's definition stops least.
        first = numbered(names, self._last_position[files])[0]
        return _Asks(name=names[first], order=self.order[files[first]], position=self._last_position[files[first]])

    def _from_nowhere(self, names: Ints, position: int) -> _Asks:
        return _Asks(name=names, order=np.full(len(names), -1), position=np.full(len(names), position))

    def _possible(self, *, overriding: bool) -> Mask:
        symbols, lookups, request = self._symbols, self._lookups, self._request
        names, theirs = lookups.names, lookups.libraries.symbols
        wraps = [text for name in request.wrapped for text in (name, f"__wrap_{name}")]
        # A linker sends some calls of `__morestack` there.
        splits = (~symbols.defined & ~self.lazy[symbols.file] & (symbols.name == names.number("__morestack"))).any()
        unasked = ["__morestack_non_split"] if splits else []
        roots = [names.numbers([*request.mentioned, *wraps, *unasked]), theirs.name[~theirs.defined]]
        roots += [np.flatnonzero(names.where(glob(one).match)) for one in request.command.values("undefined-glob")]
        # GNU ld and LLD look for a real definition of a common symbol.
        asking = (self._strong_references() | (symbols.shndx == c.SHN_COMMON)) & ~self._generated
        # A name with a version may be satisfied by one without.
        versioned = symbols.base != symbols.name
        rows = np.append(np.flatnonzero(asking), np.flatnonzero(asking & versioned))
        wanted = np.append(lookups.key[asking], symbols.base[asking & versioned])
        by_file = Index(symbols.file[rows])
        taken = ~self.lazy[: len(self.taken)]
        new = np.flatnonzero(taken)

        def offering(asks: _Asks) -> Ints:
            files: Ints = self._offer_file[self._permitted(asks, overriding=overriding)[0]]
            return files

        found = np.append(offering(self._from_nowhere(np.concatenate(roots), _NEVER)), self._for_the_compiler())
        while len(new) or len(found):
            own = by_file.join(new)[0]
            found = np.append(found, offering(self._asks(rows[own], wanted[own])))
            found = found[~self._is_library[found]]
            new, found = np.unique(found[~taken[found]]), found[:0]
            taken[new] = True
        return taken

    def _for_the_compiler(self) -> Ints:
        """The members that it was given, and those that offer what only the generated code needs."""
        symbols, key, references = self._symbols, self._lookups.key, self._strong_references()
        files, size = self._lookups.tables.files, len(self._lookups.names)
        given = [
            number for number, file in enumerate(files) if any(one != Told.PREEMPTED for one in file.told.values())
        ]
        late = mask_of(key[references & self._generated], size)
        late[key[references & self._from_ir & ~self.lazy[symbols.file]]] = False
        late[symbols.name[symbols.defined & ~symbols.local & ~self._from_ir & ~self.lazy[symbols.file]]] = False
        return np.append(ints(given), self._offer_file[late[self._offer_name]])

    def _certain(self, possible: Mask) -> Mask:
        symbols, lookups, request = self._symbols, self._lookups, self._request
        names = lookups.names
        may_be_taken = np.append(possible, np.zeros(len(lookups.libraries.files), bool))[self._offer_file]
        # Another member that is taken for its own sake could define the name first.
        sole = np.bincount(self._offer_name[may_be_taken], minlength=len(names)) == 1
        sole &= ~self._in_objects
        sole[names.numbers(request.assigned | request.script.provided)] = False
        sole[symbols.name[symbols.base != symbols.name]] = False
        sole[self._offer_name[self._offer_common]] = False
        references = self._strong_references()
        # mold searches again after LTO, and forgets the references that the compiler has removed.
        lasting = mask_of(lookups.key[references & self._generated], len(names))[lookups.key] | ~self._from_ir
        rows = np.flatnonzero(references & sole[lookups.key] & lasting & ~self._generated)
        by_file = Index(symbols.file[rows])
        taken = ~self.lazy[: len(self.taken)]
        new = np.flatnonzero(taken)
        required = names.numbers(request.required)
        found = self._only_offers(self._from_nowhere(required[sole[required]], 0))
        while len(new) or len(found):
            own = rows[by_file.join(new)[0]]
            found = np.append(found, self._only_offers(self._asks(own, lookups.key[own])))
            new, found = np.unique(found[~taken[found]]), found[:0]
            taken[new] = True
        return taken & possible

    def _only_offers(self, asks: _Asks) -> Ints:
        """The members that every search finds for one of these references."""
        offers, ask = self._permitted(asks)
        file = self._offer_file[offers]
        alone = np.bincount(ask, minlength=len(asks.name))[ask] == 1
        # Where it does not look back, GNU ld may leave the name undefined and say nothing.
        in_sight = self._last_position[file] >= asks.position[ask]
        found: Ints = file[alone & in_sight & ~self._is_library[file]]
        return found

    def _strong_references(self) -> Mask:
        symbols = self._symbols
        holds: Mask = ~symbols.defined & (symbols.binding != c.STB_WEAK) & (self._lookups.key > 0)
        return holds
