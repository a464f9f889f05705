"""The study's tables, as Markdown."""

import json
from pathlib import Path

import duckdb
import numpy as np

from corpus.eval import Policy, evaluate, write_report
from corpus.eval.comparison import Comparison
from corpus.eval.results import Rate
from corpus.releases import Release
from corpus.statistics import cluster_weights, percentile_interval

RAW, REWRITTEN = "provenance = 'raw_ai'", "provenance = 'rewritten_ai'"
HUMANISED = f"{REWRITTEN} AND source = 'hart_humanized'"
GROUPS = {
    "english": {
        "all raw AI": RAW,
        "seen generators": f"{RAW} AND generator_family IN ('gpt', 'gemini')",
        "Claude": f"{RAW} AND generator_family = 'claude'",
        "HART's drafts": f"{RAW} AND source = 'hart_humanized'",
        "paraphrased by an LLM": "method = 'llm_paraphrase'",
        "DIPPER": "rewriter_family = 'dipper'",
        "all humanised": HUMANISED,
        **{
            f"humanised: {name}": f"{HUMANISED} AND rewriter_family = '{name}'"
            for name in ("bypassgpt.ai", "humbot.ai", "undetectable.ai", "human")
        },
    },
    "thai-english": {
        "en": "origin = 1 AND language = 'en'",
        "th": "origin = 1 AND language = 'th'",
        "th: wangchanglm": "origin = 1 AND language = 'th' AND source = 'wangchanglm'",
        "th: model_written": "origin = 1 AND language = 'th' AND source = 'model_written'",
        "th-en": "origin = 1 AND language = 'th-en'",
    },
}


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def share(rate: Rate) -> str:
    return f"{rate.hits} ({rate.value:.1%}; {rate.low * 100:.1f} to {rate.high * 100:.1f})"


def false_positives(
    release: Release, split: str, files: dict[str, Path], policies: dict[str, Policy], folder: Path
) -> dict[str, set[str]]:
    """Evaluate each detector once. Returns the ids that each flagged."""
    results, flags = {}, {}
    for name, file in files.items():
        decisions = folder / f"{name}.{split}.decisions.jsonl"
        results[name] = evaluate(release, file, policies[name], split=split, decisions=decisions)
        write_report(results[name], folder / f"{name}.{split}.html")
        rows = map(json.loads, decisions.read_text().splitlines())
        flags[name] = {row["id"] for row in rows if row["decision"] == "flagged"}
    print("\nBuckets:", *(f"{bucket.name} ({bucket.humans} humans);" for bucket in policies["int8"].buckets))
    line("humans", "rows", *files)
    for row in zip(*([result.overall, *result.slices] for result in results.values()), strict=True):
        if (
            row[0].dimension in ("overall", "track", "language", "source")
            and row[0].fpr
            and not row[0].shares_humans
        ):
            line(row[0].name, row[0].fpr.rows, *(share(one.fpr) for one in row))
        if row[0].dimension == "language" and row[0].auroc:
            line(f"AUROC, {row[0].name}", row[0].rows, *(f"{one.auroc.value:.3f}" for one in row))
    return flags


def recalls(study: str, release: Release, split: str, flags: dict[str, set[str]]) -> None:
    """Recall, and each detector's gain on TF-IDF with a paired cluster-bootstrap interval."""
    rows = duckdb.from_arrow(release.read(split))
    print()
    line("AI texts", "rows", "clusters", *flags)
    for label, condition in GROUPS[study].items():
        if not (found := rows.filter(condition).project("id, cluster_id").fetchall()):
            continue
        names, clusters = np.unique([cluster for _, cluster in found], return_inverse=True)
        weights = np.hstack(list(cluster_weights(len(names), 2000, seed=0)))[clusters]
        hits = {
            name: np.array([text_id in ids for text_id, _ in found], float) for name, ids in flags.items()
        }
        cells = []
        for name, hit in hits.items():
            low, high = percentile_interval((hit - hits["tfidf"]) @ weights / weights.sum(axis=0) * 100)
            cells.append(f"{hit.mean():.1%}" + ("" if name == "tfidf" else f" ({low:+.1f} to {high:+.1f})"))
        line(label, len(found), len(names), *cells)


def flips(comparison: Comparison) -> None:
    found = comparison.exports
    print(
        f"\nINT8 against fp32 on {comparison.split}: {found.flipped} of {found.rows} decisions differ; "
        f"scores by {found.mean_score_change:.4f} on average, and {found.max_score_change:.4f} at most."
    )
