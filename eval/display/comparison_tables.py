"""The tables of a comparison, and of RAID's protocol."""

from corpus.eval.comparison import Comparison, Difference, Exports
from corpus.eval.display.result_tables import METRICS, decimal, heading, percent
from corpus.eval.raid import DIMENSIONS, RaidResult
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


def raid_table(result: RaidResult) -> Table:
    """The slices that fix one dimension, and then the total."""
    rows = []
    for dimension in (*DIMENSIONS, None):
        for one in result.scores:
            if [name for name in DIMENSIONS if one[name] != "all"] == ([dimension] if dimension else []):
                figures = list(one["accuracy"].values())
                name = f"{dimension} {one[dimension]}" if dimension else "all"
                recalls = (percent(figure["accuracy"]) for figure in figures)
                rows.append((name, figures[0]["tp"] + figures[0]["fn"], *recalls, decimal(one["auroc"])))
    remarks = ["Diagnostic: each domain's threshold is tuned on its own test humans."]
    remarks += [
        f"At {percent(float(target))}, RAID's search does not converge in {', '.join(domains)}. The lowest "
        "threshold within the target is used there, and the leaderboard would differ."
        for target, domains in result.unconverged.items()
        if domains
    ]
    if result.invalid:
        remarks.append(
            f"Invalid rows, which count as errors where RAID would drop their slices: {result.invalid:,}."
        )
    columns = ("slice", "AI rows", *(f"recall at {float(target) * 100:g}%" for target in result.fpr), "AUROC")
    return Table(
        "RAID's protocol",
        columns,
        [row for row in rows if not row[0].endswith(" unknown")],
        " ".join(remarks),
    )
