"""Results as tables, which the terminal and the HTML report both show."""

from collections.abc import Callable, Sequence

from corpus.eval.results import Estimate, Evaluation, Rate, Sentences, Slice, Target
from corpus.eval.thresholds.buckets import Aim
from corpus.eval.thresholds.policy import Policy
from corpus.reports.page import Table

HEADINGS = {
    "provenance": "class",
    "generator_family": "generator family",
    "generator": "model",
    "prompt_style": "prompt style",
    "kind": "kind of text",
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
    named = [(one.name, one) for one in policy.buckets]
    kinds = [
        (f"{' + '.join(one.languages)}, {one.name}{'' if one.guaranteed else ' *'}", one)
        for one in policy.kinds
    ]
    rows = [
        (name, one.humans, one.rank, one.threshold, one.assisted_threshold, one.inconclusive_threshold)
        for name, one in [*named, *kinds]
    ]
    columns = ("bucket", "humans", "rank", "flagged above", "assisted above", "inconclusive above")
    needed = Aim(policy.fpr, policy.delta, guaranteed=policy.method != "expected").needed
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
    if policy.kinds:
        remarks.append("A text must pass its bucket's threshold and its kind's. * Too few for a guarantee.")
    if policy.edited_threshold is not None:
        remarks.append(
            f"To spare light edits, nothing is flagged up to {policy.edited_threshold:.4g} "
            f"(from {policy.lightly_edited:,} lightly edited humans)."
        )
    if policy.seen:
        remarks.append(f"Calibration humans that the detector was trained on, and left out: {policy.seen:,}.")
    if policy.invalid:
        remarks.append(f"Calibration humans that were invalid, and left out: {policy.invalid:,}.")
    if policy.temperature:
        remarks.append(f"The temperature is {policy.temperature:.3g}.")
    return Table("Thresholds", columns, rows, " ".join(remarks)).without_empty_columns()


def overall_table(result: Evaluation) -> Table:
    one = result.overall
    figures = [
        ("recall", one.recall, percent),
        ("recall on each draft's best rewrite", result.recall_on_best_rewrite, percent),
        ("false positives by row", one.fpr, percent),
        ("false positives by cluster", one.fpr_by_cluster, percent),
        ("edited humans flagged", one.edited_flagged, percent),
        ("lightly edited humans flagged", result.lightly_edited_flagged, percent),
        *((f"{name} called AI-assisted", rate, percent) for name, rate in result.assisted.items()),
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


def slice_tables(result: Evaluation) -> list[Table]:
    dimensions = dict.fromkeys(one.dimension for one in result.slices)
    return [slice_table(result, dimension, wide=True) for dimension in dimensions]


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
