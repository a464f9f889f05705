"""What an evaluation opens with: the verdict, a few figures and the worst mistakes."""

from collections.abc import Sequence
from typing import Final

from corpus.eval.display import result_tables
from corpus.eval.display.result_tables import counted, decimal, percent, shown
from corpus.eval.results import Evaluation
from corpus.reports.page import Table

_MISTAKES_IN_A_TERMINAL: Final = 2
_CHARACTERS_IN_A_TERMINAL: Final = 110


def verdict(result: Evaluation) -> str:
    failed = [target.name for target in result.targets if target.passed is False]
    if result.passed:
        return "Every target that could be measured is passed."
    return f"Failed: {'; '.join(failed)}." if failed else "No target could be measured."


def opening_tables(result: Evaluation) -> list[Table]:
    tables = [_figures(result), mistakes_table(result, _MISTAKES_IN_A_TERMINAL, _CHARACTERS_IN_A_TERMINAL)]
    if result.sentences:
        tables.append(result_tables.sentences_table(result.sentences))
    return [table for table in tables if table.rows]


def tables_by(result: Evaluation, dimensions: Sequence[str]) -> list[Table]:
    """The slices that were asked for. `all` gives every one, with the overall figures and the worst groups."""
    tables = []
    if "all" in dimensions:
        dimensions = [one.dimension for one in result.slices]
        tables = [result_tables.overall_table(result), result_tables.worst_table(result)]
    tables += [result_tables.slice_table(result, name, wide=False) for name in dict.fromkeys(dimensions)]
    return [table for table in tables if table.rows]


def _figures(result: Evaluation) -> Table:
    rows = []
    for target in result.targets:
        if target.rate:
            limit = f"at {'most' if target.at_most else 'least'} {target.limit * 100:g}%"
            outcome = "pass" if target.passed else "FAIL"
            rows.append((target.name, shown(target.rate), counted(target.rate), limit, outcome))
    others = {
        "recall on each draft's best rewrite": result.recall_on_best_rewrite,
        "lightly edited humans flagged": result.lightly_edited_flagged,
    }
    for worst in result.worst:
        if (worst.dimension, worst.metric) == ("source", "fpr") and worst.rate.hits:
            others[f"false positives on the worst source, {worst.name}"] = worst.rate
    rows += [(name, shown(rate, percent), counted(rate), "", "") for name, rate in others.items() if rate]
    if result.overall.auroc:
        rows.append(("AUROC", shown(result.overall.auroc, decimal), "", "", ""))
    return Table("", ("figure", "value (95% interval)", "rows", "target", "result"), rows)


def mistakes_table(result: Evaluation, each: int | None = None, characters: int | None = None) -> Table:
    """The first `each` false positives and misses, with so many characters of their text."""
    rows = []
    for name, mistakes in (("false positive", result.false_positives), ("miss", result.misses)):
        for one in mistakes[:each]:
            text = (one.text or "")[:characters]
            rows.append((name, one.id, one.generator or one.source, one.score - one.threshold, text))
    columns = ("mistake", "id", "from", "above the threshold", "text")
    return Table("Worst mistakes", columns, rows).without_empty_columns()
