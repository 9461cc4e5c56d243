"""Values that instructions compute from what is not known until the program runs."""

from typing import Any, NamedTuple

LOAD_BASE, THREAD_POINTER = "base", "tp"


class Value(NamedTuple):
    """A number plus terms. A term is a register's first value, the load base, the thread pointer or a `Load`."""

    number: int
    terms: tuple[tuple[Any, int], ...] = ()

    def plus(self, other: "Value | int", factor: int = 1) -> "Value":
        if isinstance(other, int):
            return Value(self.number + factor * other, self.terms)
        terms = dict(self.terms)
        for own, count in other.terms:
            terms[own] = terms.get(own, 0) + count * factor
        left = [one for one in terms.items() if one[1]]
        return Value(self.number + factor * other.number, tuple(sorted(left, key=repr) if len(left) > 1 else left))

    @property
    def loaded_from(self) -> "Value | None":
        """If it is just what a word of memory holds, that word's address."""
        if len(self.terms) == 1 and isinstance(load := self.terms[0][0], Load) and self == term(load):
            return load.address
        return None

    @property
    def is_address(self) -> bool:
        """It is one that the link fixes, but for the load base."""
        return self.terms in ((), ((LOAD_BASE, 1),))


class Load(NamedTuple):
    address: Value


def term(unknown: object, number: int = 0) -> Value:
    return Value(number, ((unknown, 1),))
