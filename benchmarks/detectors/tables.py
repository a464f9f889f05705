"""The study's tables, as Markdown."""

import json
from pathlib import Path

import duckdb
import numpy as np
import pyarrow.parquet as pq

from corpus.columns import among
from corpus.eval import Policy, evaluate, write_report
from corpus.eval.metrics.rates import rates
from corpus.eval.results import Rate
from corpus.releases import Release
from corpus.schema import HUMAN
from corpus.statistics import cluster_weights, percentile_interval

RAW = "provenance = 'raw_ai'"
GROUPS = {
    "all raw AI": RAW,
    "seen generators": f"{RAW} AND track = 'seen'",
    "Claude": f"{RAW} AND generator_family = 'claude'",
    "HART's drafts": f"{RAW} AND source = 'hart_humanized'",
    "paraphrased by an LLM": "method = 'llm_paraphrase'",
    "humanised": "provenance = 'rewritten_ai' AND source = 'hart_humanized'",
    "DIPPER": "provenance = 'rewritten_ai' AND rewriter_family = 'dipper'",
    "light edits by a held-out editor": "source = 'light_edits' AND edit_ratio <= 0.35",
}


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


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
    print(
        "\nBuckets:", *(f"{bucket.name} ({bucket.humans} humans);" for bucket in policies["default"].buckets)
    )
    for name, result in results.items():
        assisted = {provenance: share(rate) for provenance, rate in result.assisted.items()}
        print(name, result.overall.auroc, result.overall.ternary_macro_f1, assisted, result.scope)
    line("humans", "rows", *files)
    slices = (
        [one for one in (result.overall, *result.slices) if one.dimension != "kind"]
        for result in results.values()
    )
    for row in zip(*slices, strict=True):
        if row[0].dimension in ("overall", "track", "source") and row[0].fpr and not row[0].shares_humans:
            line(row[0].name, row[0].fpr.rows, *(share(one.fpr) for one in row))
    return flags


def flags_at_equal_cost(release: Release, split: str, files: dict[str, Path]) -> dict[str, set[str]]:
    """The ids over the threshold that flags 1% of this split's own humans, which no user could know."""
    human = among(release.read(split, ["provenance"])["provenance"], [HUMAN])
    flags = {}
    for name, file in files.items():
        rows = pq.read_table(file, columns=["id", "score"])
        scores = rows["score"].to_numpy()
        flags[name] = set(rows["id"].filter(scores > np.quantile(scores[human], 0.99)).to_pylist())
    return flags


def recalls(release: Release, split: str, flags: dict[str, set[str]]) -> None:
    """Recall, and each detector's gain on TF-IDF with a paired cluster-bootstrap interval."""
    rows = duckdb.from_arrow(release.read(split))
    print()
    line("AI texts", "rows", "clusters", *flags)
    for label, condition in GROUPS.items():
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
            gain = "" if name == "tfidf" else f", {low:+.1f} to {high:+.1f}"
            cells.append(share(rates(hit > 0, clusters)[0]) + gain)
        line(label, len(found), len(names), *cells)


def drift(release: Release, split: str, files: dict[str, Path], flags: dict[str, set[str]]) -> None:
    """What the fast export's integer products cost. Each of the two has its own thresholds."""
    exact, fast = (pq.read_table(files[name])["score"].to_numpy() for name in ("default", "fast"))
    human = among(release.read(split, ["provenance"])["provenance"], [HUMAN])
    moved = np.abs(fast - exact)
    print(
        f"\nFast scores move by {moved.mean():.3f} on average and {moved.max():.3f} at most; SD {exact.std():.2f}."
    )
    print("The humans' 99th percentile:", *(f"{np.quantile(one[human], 0.99):.3f}" for one in (exact, fast)))
    lost = len(flags["default"] - flags["fast"])
    gained = len(flags["fast"] - flags["default"])
    print(f"Of {len(exact):,} texts, {lost} lose their flag and {gained} gain one.")
