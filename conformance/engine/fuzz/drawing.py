"""Drawing and shrinking with Hypothesis, so that the seed alone decides what is drawn."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

import hypothesis
from hypothesis import configuration
from hypothesis.errors import NoSuchExample
from hypothesis.internal.conjecture import providers
from hypothesis.strategies import SearchStrategy

from conformance.arch import Target
from conformance.corpus.generation import Draft, Generator

BATCH_SIZE = 40
_SETTINGS = hypothesis.settings(
    max_examples=BATCH_SIZE,
    database=None,
    deadline=None,
    derandomize=False,
    phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
    verbosity=hypothesis.Verbosity.quiet,
)


class StopShrinking(BaseException):
    """Not an Exception, which Hypothesis would take for another failure to shrink."""


@dataclass(frozen=True)
class Batch:
    generator: Generator
    target: Target
    seed: str

    def drafts(self) -> list[Draft]:
        drawn: dict[Draft, None] = {}
        self._find(lambda draft: bool(drawn.setdefault(draft)))
        return list(drawn)

    def shrink(self, failing: Draft, fails: Callable[[Draft], bool]) -> Draft:
        """The shortest failing input that Hypothesis reaches from one of `drafts`. `fails` may stop it early."""
        verdicts: dict[Draft, bool] = {}

        def condition(draft: Draft) -> bool:
            # The batch is drawn again, at no cost, up to the input that failed.
            if draft not in verdicts and (verdicts or draft == failing):
                verdicts[draft] = draft == failing or (_could_help(draft, failing) and fails(draft))
            return verdicts.get(draft, False)

        with contextlib.suppress(StopShrinking):
            self._find(condition)
        return min([failing, *filter(verdicts.get, verdicts)], key=lambda draft: draft.size)

    def _find(self, condition: Callable[[Draft], bool]) -> None:
        with _isolated(), contextlib.suppress(NoSuchExample):
            strategy = _strategy(self.generator, self.target)
            hypothesis.find(strategy, condition, settings=_SETTINGS, random=Random(self.seed))


def _could_help(draft: Draft, failing: Draft) -> bool:
    return draft.size[0] <= failing.size[0]


@functools.cache
def _strategy(generator: Generator, target: Target) -> SearchStrategy[Draft]:
    return generator.strategy(target)


@contextlib.contextmanager
def _isolated() -> Iterator[None]:
    """Hypothesis mixes in constants from whatever modules are imported, and caches them in the working folder.

    Rules import their decoders as they need them, so one batch would be drawn in two ways. No setting turns it off.
    """
    from unittest import mock

    with tempfile.TemporaryDirectory(prefix="elfconform-") as folder, contextlib.ExitStack() as stack:
        if hasattr(providers, "_get_local_constants"):
            stack.enter_context(
                mock.patch.object(providers, "_get_local_constants", return_value=providers._local_constants)
            )
        configuration.set_hypothesis_home_dir(folder)
        stack.callback(configuration.set_hypothesis_home_dir, None)
        yield
