"""A comparison as tables."""

from corpus.eval.comparison import Comparison, Difference
from corpus.eval.exports import Exports
from corpus.eval.tables import METRICS, decimal, heading, percent
from corpus.reports.page import Table


def comparison_tables(result: Comparison) -> list[Table]:
    columns = ("group", "metric", "A", "B", "B - A", "95% interval", "seed SD of A", "seed SD of B")
    caption = (
        f"A is {', '.join(result.a)}; B is {', '.join(result.b)}. The interval is a paired cluster "
        "bootstrap: sampling error alone, with thresholds and training seeds held fixed. Among many "
        "intervals, some exclude 0 by chance."
    )
    table = Table("Differences", columns, [*map(_difference, result.differences)], caption)
    tables = [table.without_empty_columns(), *(_exports(result.exports) if result.exports else [])]
    return [table for table in tables if table.rows or table.caption]


def _difference(one: Difference) -> tuple[str, ...]:
    style = decimal if one.metric in ("auroc", "macro_f1") else percent
    group = "all" if one.dimension == "overall" else f"{heading(one.dimension)} {one.name}"
    spreads = ("" if spread is None else style(spread) for spread in (one.seed_sd_a, one.seed_sd_b))
    values = map(style, (one.a, one.b, one.difference))
    # A bootstrap of rows on which the two always agree has no width, and that shows no certainty.
    interval = f"{style(one.low)} to {style(one.high)}" if one.low < one.high else "no variation"
    return (group, METRICS[one.metric], *values, interval, *spreads)


def _exports(exports: Exports) -> list[Table]:
    summary = (
        f"{exports.flipped:,} of {exports.rows:,} decisions changed. Scores moved by "
        f"{exports.mean_score_change:.2g} on average, and by {exports.max_score_change:.2g} at most."
    )
    flips = [(one.a, one.b, one.rows, one.humans) for one in exports.flips]
    columns = (
        "bucket",
        "humans",
        "threshold",
        "tail of A",
        "tail of B",
        "shift",
        "flagged by A",
        "flagged by B",
    )
    tails = [tuple(one.model_dump().values()) for one in exports.tails]
    meaning = (
        "A tail is the humans' quantile at the target rate. The shift is the mean of B - A in the top 5%."
    )
    return [
        Table("Decision flips under A's policy", ("A", "B", "rows", "humans"), flips, summary),
        Table("The human tail", columns, tails, meaning),
    ]
