"""An evaluation as one HTML file."""

from collections.abc import Sequence
from pathlib import Path

from corpus.eval.display import result_tables
from corpus.eval.display.findings import mistakes_table, verdict
from corpus.eval.metrics.groups import EDIT_BANDS
from corpus.eval.predictions import with_meta
from corpus.eval.results import Evaluation, Rate, Target
from corpus.files import write_text
from corpus.reports.page import (
    Block,
    Card,
    Cards,
    Figure,
    Figures,
    Paragraph,
    Section,
    Table,
    Tone,
    render_page,
)
from corpus.reports.plots import Axis, Interval, Series, histogram, interval_plot, line_plot

_RECALL = Axis("recall", percent=True)
_PLOTTED = {
    "recall": (
        "provenance",
        "track",
        "generator_family",
        "rewriter_family",
        "perturbation",
        "language",
        "length",
    ),
    "fpr": ("source", "domain", "language", "length", "perturbation"),
}


def write_report(result: Evaluation, path: str | Path) -> None:
    sections = [
        Section("Summary", _summary(result)),
        Section(
            "Subgroups",
            _filled([Figures(_subgroups(result)), result_tables.sources_table(result)]),
        ),
        Section(
            "Failures",
            [*map(Paragraph, result.advice), *_filled([mistakes_table(result)])],
        ),
        Section("Scores", [Figures([*_roc(result), *_edit_strength(result), *_distributions(result)])]),
        Section("Sentences", [result_tables.sentences_table(result.sentences)] if result.sentences else []),
        Section(
            "All figures",
            _filled(
                [
                    result_tables.overall_table(result),
                    result_tables.worst_table(result),
                    *result_tables.slice_tables(result),
                ]
            ),
        ),
        Section("Policy", [result_tables.policy_table(result.policy)]),
    ]
    subtitle = (
        f"{result.split.capitalize()} split of release {result.release} ({result.release_sha256[:12]}): "
        f"{result.overall.rows:,} rows in {result.overall.clusters:,} clusters."
        + (f" Look {result.looks.count:,} at this split." if result.looks else "")
    )
    title = f"{'Transfer evaluation' if result.transfer else 'Evaluation'} of {Path(result.predictions).name}"
    write_text(Path(path), render_page(title, subtitle, sections), with_meta(Path(result.predictions)))


def _filled(blocks: Sequence[Figures | Table]) -> list[Block]:
    return [block for block in blocks if (block.figures if isinstance(block, Figures) else block.rows)]


def _summary(result: Evaluation) -> list[Block]:
    overall = result.overall
    (by_row, by_cluster, raw, *_) = result.targets
    cards = [
        _card("Recall", overall.recall),
        _card("Recall on raw AI", raw.rate, raw),
        _card("False positives by row", by_row.rate, by_row),
        _card("False positives by cluster", by_cluster.rate, by_cluster),
        _card("Edited humans flagged", overall.edited_flagged),
    ]
    return [
        Paragraph(verdict(result), "good" if result.passed else "bad"),
        Cards([card for card in cards if card]),
        Paragraph(
            f"The thresholds were fixed beforehand. {result.scope} Brackets and whiskers are 95% intervals."
        ),
        *(Paragraph(note, "warning") for note in result.notes),
        result_tables.targets_table(result.targets),
    ]


def _card(label: str, rate: Rate | None, target: Target | None = None) -> Card | None:
    if rate is None:
        return None
    tone: Tone = "plain" if target is None else "good" if target.passed else "bad"
    size = f"{rate.clusters:,} clusters" if label.endswith("cluster") else result_tables.counted(rate)
    return Card(
        label,
        result_tables.percent(rate.value),
        f"{result_tables.percent(rate.low)} to {result_tables.percent(rate.high)}\n{size}",
        tone,
    )


def _intervals(result: Evaluation, metric: str) -> list[Interval]:
    return [
        Interval(
            one.name + " *" * one.undone_by_canonical_form,
            rate.value,
            rate.low,
            rate.high,
            result_tables.heading(dimension),
        )
        for dimension in _PLOTTED[metric]
        for one in result.by(dimension).values()
        if (rate := getattr(one, metric)) and (metric == "recall" or not one.shares_humans)
    ]


def _subgroups(result: Evaluation) -> list[Figure]:
    figures = []
    limit = result.targets[0].limit
    if recalls := _intervals(result, "recall"):
        limits = sorted({target.limit for target in result.targets if not target.at_most})
        figures.append(
            Figure(
                "Recall",
                interval_plot(recalls, _RECALL, limits),
                f"Dashed lines are the targets.{_star(recalls)}",
            )
        )
    if fprs := _intervals(result, "fpr"):
        # One tiny group's interval must not squeeze the others against the axis.
        top = min(1.0, max(5 * limit, 0.01, 1.5 * max(row.value for row in fprs)))
        plot = interval_plot(fprs, Axis("false positives by row", 0, top, percent=True), [limit])
        figures.append(
            Figure(
                "False positives",
                plot,
                f"The dashed line is the target. A whisker may pass the axis.{_star(fprs)}",
            )
        )
    return figures


def _star(rows: list[Interval]) -> str:
    return " * Undone by the canonical form." * any(row.label.endswith(" *") for row in rows)


def _roc(result: Evaluation) -> list[Figure]:
    if not result.roc:
        return []
    series = [
        Series(f"{curve.language} ({curve.humans:,} humans)", curve.fpr, curve.recall) for curve in result.roc
    ]
    low = min(0.001, *(curve.fpr[0] for curve in result.roc))
    plot = line_plot(
        series, Axis("false positives", low, 1, log=True, percent=True), _RECALL, [result.policy.fpr]
    )
    caption = "Each point tunes its threshold on these same humans. The dashed line is the target."
    return [Figure("ROC (diagnostic)", plot, caption)]


def _edit_strength(result: Evaluation) -> list[Figure]:
    series = []
    for name, metric in (("AI origin", "recall"), ("human origin, edited", "edited_flagged")):
        bands = result.by("edit_strength").values()
        found = {EDIT_BANDS[one.name]: rate for one in bands if (rate := getattr(one, metric))}
        if any(found):
            rates = found.values()
            series.append(
                Series(name, [*found], [one.value for one in rates], [(one.low, one.high) for one in rates])
            )
    plot = line_plot(series, Axis("edit ratio to the parent"), Axis("flagged", percent=True))
    return (
        [
            Figure(
                "Recall against edit strength",
                plot,
                "Each band of ratios stands at its middle, and raw AI at 0.",
            )
        ]
        if series
        else []
    )


def _distributions(result: Evaluation) -> list[Figure]:
    return [
        Figure(
            f"Scores in {one.language}",
            histogram(one.edges, one.counts, one.axis, one.thresholds),
            "Dashed lines are the buckets' thresholds."
            if one.thresholds
            else "This language has no threshold.",
        )
        for one in result.distributions
    ]
