"""The overview notebook: scores, disagreements and checked files."""

from collections import Counter

from conformance.model.vocabulary import Outcome
from conformance.report import notebook
from conformance.report.digest import Digest
from conformance.report.matrix import Matrix, matrix_of
from conformance.report.scores import scores_of
from conformance.report.tally import counted


def show_scores(digest: Digest) -> None:
    from conformance.report.charts import outcomes_chart

    if not digest.linkers:
        return notebook.absent("linker's cells", "elfconform run")
    sizes = counted(len(digest.cases), "case"), counted(len(digest.linkers), "linker")
    notebook.say(f"{sizes[0]} on {sizes[1]} gave {counted(len(digest.cells()), 'cell')}.")
    notebook.chart(outcomes_chart(digest))
    rows = ((name, str(score), len(score.failed), len(score.not_shown)) for name, score in scores_of(digest).items())
    return notebook.table(("linker", "clauses met", "failed", "not shown"), rows)


def show_lone_failures(digest: Digest) -> None:
    whole = matrix_of(digest, digest.cells())
    if len(whole.columns) < 2:
        return notebook.absent("second linker to compare with", "elfconform run")
    lone = [row for row in whole.rows if whole.fails_alone(row)]
    disagreeing = sum(row.disagrees for row in whole.rows)
    notebook.say(f"The linkers disagree in {disagreeing} of {len(whole.rows)} rows. In {len(lone)}, one fails alone.")
    return notebook.show_matrix(Matrix(whole.columns, lone)) if lone else None


def show_files(digest: Digest) -> None:
    if not digest.file_kinds:
        return notebook.absent("checked file", "elfconform check PATH")
    levels = Counter(result.level.value for _, result in digest.findings if result.outcome.is_finding)
    found = ", ".join(counted(levels[level], level) for level in ("error", "warning", "note"))
    notebook.say(f"{counted(digest.file_kinds.total(), 'file')} gave {found}. The rules that did not always pass:")
    rows = [
        (rule, digest.examined_by_rule[rule], seen[Outcome.PASS], seen[Outcome.FAIL], seen[Outcome.NOT_CHECKED])
        for rule, seen in sorted(digest.outcomes_by_rule.items())
        if set(seen) != {Outcome.PASS}
    ]
    return notebook.table(("rule", "items examined", "files passed", "failed", "not checked"), rows)
