"""A study in a notebook: its answer, its measurements as frames, and the text for a mail."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd
from markupsafe import Markup

from conformance.model.records import Measurement
from conformance.report import frames, notebook
from conformance.report.digest import Digest
from conformance.report.escape import printable
from conformance.report.mail import mail_text
from conformance.report.reference import origin_of
from conformance.report.study import Block, Heading, Table, Terms, Trial, account, module_of, shown_trial

_DETAILS = Markup(
    '<details><summary>{}</summary><button type="button" class="copy" hidden>Copy</button><pre>{}</pre></details>'
)


def opening(digest: Digest, name: str) -> None:
    """The answer, a link to the discussion, and the whole account as text to paste into a mail."""
    trial, module = shown_trial(digest, name), module_of(name)
    text = module.answer(trial) if trial else ""
    notebook.answer(text or f"These results hold no run of this study; `elfconform study {name}` gives one.")
    if trial:
        notebook.mark_borrowed(digest, trial.read)
    notebook.show_html(Markup('<p>The discussion: <a href="{1}">{0}</a></p>').format(*module.THREAD))
    if trial:
        blocks = list(account(trial))
        if borrowed := digest.borrowed(trial.read):
            blocks.append(f"Figures that this run did not measure are from {origin_of(borrowed)}.")
        notebook.show_html(_DETAILS.format("The study as text for a mail", mail_text(blocks)))


def measured(digest: Digest, name: str, part: str) -> pd.DataFrame:
    """One part of the study as a tidy frame."""
    trial = shown_trial(digest, name)
    found = trial.of(part) if trial else []
    _mark_part(digest, trial, found)
    return frames.measurements_frame(found).drop(columns="name")


def show(digest: Digest, name: str, section: Callable[[Trial], Iterable[Block]]) -> None:
    """One section of the account."""
    trial = shown_trial(digest, name)
    blocks = [block for block in section(trial) if not isinstance(block, Heading)] if trial else []
    if trial is None or not blocks:
        notebook.absent("measurements for this part of the study", f"elfconform study {name}", digest, name)
        return
    _mark_part(digest, trial, trial.read)
    for block in blocks:
        if isinstance(block, str):
            notebook.say(block)
        elif isinstance(block, Table):
            notebook.table([title.replace("\n", ", ") for title in block.header], block.rows)
            notebook.show_html(_DETAILS.format("This table as text for a mail", mail_text([block])))
        elif isinstance(block, Terms) and block.meanings:
            notebook.show_html(_terms_html(block))


def _mark_part(digest: Digest, trial: Trial | None, found: Sequence[Measurement]) -> None:
    """If all of the study is borrowed, its opening has said so."""
    if trial and any(one.run not in digest.references for one in trial.measurements):
        notebook.mark_borrowed(digest, found)


def _terms_html(terms: Terms) -> str:
    item = Markup("<li><b>{}</b>: {}</li>")
    items = Markup().join(item.format(printable(term), printable(text)) for term, text in terms.meanings.items())
    if terms.verbose:
        return Markup("<details><summary>What the tools printed</summary><ul>{}</ul></details>").format(items)
    return Markup("<ul>{}</ul>").format(items)
