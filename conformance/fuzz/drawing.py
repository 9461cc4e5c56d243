"""Drawing with Hypothesis, so that the seed alone decides what is drawn."""

import contextlib
import functools
import sys
import tempfile
from collections.abc import Iterator

import hypothesis
from hypothesis import configuration
from hypothesis.strategies import SearchStrategy

from conformance.arch import Target
from conformance.engine.executor import interrupts_held
from conformance.fuzz.generation import Draft, Generator, Recipe

BATCH_SIZE = 40
_SETTINGS = hypothesis.settings(
    max_examples=BATCH_SIZE,
    database=None,
    deadline=None,
    derandomize=False,
    phases=[hypothesis.Phase.generate],
    suppress_health_check=list(hypothesis.HealthCheck),
)


def draw_batch(generator: Generator, target: Target, seed: str) -> dict[Draft, Recipe]:
    """Distinct inputs, each with a recipe that gives it."""
    drawn: dict[Draft, Recipe] = {}

    @hypothesis.seed(seed)
    @_SETTINGS
    @hypothesis.given(_strategy(generator, target))
    def keep(recipe: Recipe) -> None:
        drawn.setdefault(recipe.draft(target), recipe)

    # Hypothesis runs many finalizers, and an interrupt that lands in one is lost.
    with interrupts_held(), _isolated():
        keep()
    return drawn


@functools.cache
def _strategy(generator: Generator, target: Target) -> SearchStrategy[Recipe]:
    return generator.strategy(target)


@contextlib.contextmanager
def _isolated() -> Iterator[None]:
    """Hypothesis mixes in constants from the modules of a checkout that are imported, and caches them in a folder.

    Rules are imported as they are needed, so a batch would depend on those before it. No setting turns it off.
    """
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "conformance"}
    try:
        with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
            configuration.set_hypothesis_home_dir(folder)
            yield
    finally:
        configuration.set_hypothesis_home_dir(None)
        sys.modules.update(hidden)
