"""Results as tables, which the terminal and the HTML report both show."""

from collections.abc import Callable, Sequence

from corpus.eval.comparison import Comparison, Difference, Exports
from corpus.eval.raid import DIMENSIONS, RaidResult
from corpus.eval.results import Estimate, Evaluation, Rate, Sentences, Slice, Target
from corpus.eval.thresholds.policy import Policy
from corpus.reports.page import Table
from corpus.statistics import humans_needed

HEADINGS = {
    "provenance": "class",
    "generator_family": "generator family",
    "rewriter_family": "rewriter family",
    "edit_strength": "edit ratio",
}
METRICS = {
    "recall": "recall",
    "fpr": "false positives",
    "fpr_by_cluster": "false positives by cluster",
    "edited_flagged": "edited humans flagged",
    "auroc": "AUROC",
    "macro_f1": "macro-F1",
}
_CAPTIONS = {
    "track": "A track is judged against the humans of the same source status.",
    "perturbation": "Recall on what the canonical form undoes shows no robustness of the model.",
    "length": "Lengths are in English-equivalent words.",
}


def heading(dimension: str) -> str:
    return HEADINGS.get(dimension, dimension)


def percent(share: float) -> str:
    """Two decimals near 0, where false-positive rates lie, and one elsewhere."""
    return f"{share:.2%}" if abs(share) < 0.1 else f"{share:.1%}"


def decimal(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def shown(estimate: Estimate | None, style: Callable[[float], str] = percent) -> str:
    if estimate is None:
        return ""
    if estimate.low is None or estimate.high is None:
        return style(estimate.value)
    return f"{style(estimate.value)} ({style(estimate.low).rstrip('%')}-{style(estimate.high).rstrip('%')})"


def _point(estimate: Estimate | None) -> str:
    return decimal(estimate.value) if estimate else ""


def counted(rate: Rate | None) -> str:
    return f"{rate.hits:,} of {rate.rows:,}" if rate else ""


def label(one: Slice) -> str:
    return one.name + (" (undone by the canonical form)" if one.undone_by_canonical_form else "")


def policy_table(policy: Policy) -> Table:
    rows = [
        (one.name, one.humans, one.rank, one.threshold, one.inconclusive_threshold) for one in policy.buckets
    ]
    columns = ("bucket", "humans", "rank", "flagged above", "inconclusive above")
    needed = humans_needed(policy.fpr, policy.delta)
    absent = [language for language, more in policy.unsupported.items() if more == needed]
    remarks = [
        policy.scope,
        *([f"With no humans, and so unsupported: {', '.join(absent)}."] if absent else []),
    ]
    remarks += [
        f"{language} is unsupported: a threshold needs {more:,} more independent humans."
        for language, more in policy.unsupported.items()
        if language not in absent
    ]
    if "th-en" in policy.unsupported and "th" not in policy.unsupported:
        remarks.append("Calibrating with --pool-th-en would judge th-en with th.")
    if policy.invalid:
        remarks.append(f"Calibration humans that were invalid, and left out: {policy.invalid:,}.")
    if policy.temperature:
        remarks.append(f"The temperature is {policy.temperature:.3g}.")
    return Table("Thresholds", columns, rows, " ".join(remarks)).without_empty_columns()


def overall_table(result: Evaluation) -> Table:
    one = result.overall
    figures = [
        ("recall", one.recall, percent),
        ("false positives by row", one.fpr, percent),
        ("false positives by cluster", one.fpr_by_cluster, percent),
        ("edited humans flagged", one.edited_flagged, percent),
        (f"precision if {result.base_rate * 100:g}% of texts are AI", one.precision, percent),
        ("AUROC", one.auroc, decimal),
        ("macro-F1", one.macro_f1, decimal),
        ("ternary macro-F1", one.ternary_macro_f1, decimal),
    ]
    rows = [
        (name, shown(figure, style), *_counts(figure), figure.interval)
        for name, figure, style in figures
        if figure
    ]
    caption = (
        f"Labels: {result.labels}. Rows that were inconclusive, and so not flagged: {one.inconclusive:,}."
    )
    return Table("Overall", ("metric", "value", "flagged", "rows", "clusters", "interval"), rows, caption)


def _counts(figure: Estimate) -> tuple[int | None, ...]:
    return (figure.hits, figure.rows, figure.clusters) if isinstance(figure, Rate) else (None, None, None)


def targets_table(targets: Sequence[Target]) -> Table:
    verdicts = {True: "pass", False: "FAIL", None: "no rows to measure"}
    rows = [
        (
            one.name,
            f"at {'most' if one.at_most else 'least'} {one.limit * 100:g}%",
            shown(one.rate),
            verdicts[one.passed],
        )
        for one in targets
    ]
    return Table("Targets", ("target", "limit", "observed", "result"), rows)


def worst_table(result: Evaluation) -> Table:
    rows = [
        (
            METRICS[one.metric],
            heading(one.dimension),
            one.name,
            shown(one.rate),
            one.rate.rows,
            one.rate.clusters,
        )
        for one in sorted(result.worst, key=lambda one: one.metric)
    ]
    return Table("Worst groups", ("metric", "by", "group", "value", "rows", "clusters"), rows)


def sources_table(result: Evaluation) -> Table:
    rows = [
        (one.name, *_counts(one.fpr), shown(one.fpr), shown(one.fpr_by_cluster))
        for one in result.by("source").values()
        if one.fpr
    ]
    columns = ("source", "flagged", "humans", "clusters", "by row", "by cluster")
    return Table(
        "False positives by source", columns, rows, "A pooled rate can hide a source that fares much worse."
    )


def slice_table(result: Evaluation, dimension: str, wide: bool) -> Table:
    """The `wide` table adds the figures for which a terminal has no room."""
    columns = [
        heading(dimension),
        "rows",
        "clusters",
        "recall",
        "false positives",
        "edited humans flagged",
        "AUROC",
    ]
    extra = ["macro-F1", "ternary macro-F1", f"precision at {result.base_rate * 100:g}%", "invalid"]
    rows = [
        (
            *(label(one), one.rows, one.clusters, shown(one.recall)),
            "" if one.shares_humans and dimension != "track" else shown(one.fpr),
            *(
                shown(one.edited_flagged),
                shown(one.auroc, decimal) if wide else _point(one.auroc),
            ),
            *(_point(one.macro_f1), shown(one.ternary_macro_f1, decimal)),
            *(shown(one.precision), one.invalid or None),
        )
        for one in result.by(dimension).values()
    ]
    columns += extra if wide else []
    table = Table(f"By {heading(dimension)}", columns, rows, _CAPTIONS.get(dimension, ""))
    return table.without_empty_columns()


def slice_tables(result: Evaluation, wide: bool = False) -> list[Table]:
    dimensions = dict.fromkeys(one.dimension for one in result.slices)
    return [slice_table(result, dimension, wide) for dimension in dimensions]


def sentences_table(sentences: Sentences) -> Table:
    columns = (
        "texts",
        "count",
        "sentences",
        "recall",
        "false positives",
        "macro-F1",
        "AUROC",
        "within a text",
    )
    rows = [
        (
            *(one.name, one.texts, one.sentences, shown(one.recall), shown(one.fpr)),
            *map(decimal, (one.macro_f1, one.auroc, one.auroc_within_text)),
        )
        for one in sentences.slices
    ]
    caption = (
        f"A sentence is flagged above {sentences.threshold:g}, which is not calibrated. "
        f"Texts with no sentence scores or no traceable original: {sentences.left_out:,}."
    )
    return Table("Sentences", columns, rows, caption)


def evaluation_tables(result: Evaluation) -> list[Table]:
    """For a terminal, where what comes last stays in view."""
    tables = [*slice_tables(result), *([sentences_table(result.sentences)] if result.sentences else [])]
    tables += [
        worst_table(result),
        sources_table(result),
        overall_table(result),
        targets_table(result.targets),
    ]
    return [table for table in tables if table.rows]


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
