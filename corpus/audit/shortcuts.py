"""Surface differences between classes: the probe, marks that arrived with the text, and shared openings."""

import re
from collections import Counter
from copy import deepcopy
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.audit.findings import ProbeResult, Shortcuts, TellingFeature, Unmatched
from corpus.audit.probe import LIMIT, Sample, probe, read_sample, tell_apart
from corpus.audit.surface import FEATURES, MARKS, features
from corpus.columns import Integers, Mask, among, mask, pick, positions
from corpus.schema import HUMAN, PROVENANCES, RAW_AI, REWRITTEN_AI
from corpus.splits.clusters import numbers
from corpus.thai import word_list

#: The probe reads at most this many groups of a source; the other checks, this many texts of a class there.
_GROUPS = 5000
_TEXTS = 1000
_UNMATCHED_SHARE = 0.1
#: With less than this share of train's AI texts in matched groups, the probe judges all of train.
_MATCHED_SHARE = 0.5
_NAMED_FEATURES = 4
_OPENING_WORDS = 5
_COMMON_SHARE = 0.05
_COMMON_TEXTS = 10


def _natural(rows: pa.Table) -> Mask:
    """Perturbed and benchmark rows are kept as they came, on purpose."""
    return ~mask(rows["perturbed"]) & ~mask(rows["benchmark"])


def _smallest(keys: Integers, among_rows: Mask, count: int) -> Mask:
    """A seeded sample: ids are hashes, so the smallest are as good as any."""
    distinct = np.unique(keys[among_rows])
    return among_rows & (keys <= distinct[:count][-1]) if len(distinct) else among_rows


def find_shortcuts(rows: pa.Table, column: str) -> Shortcuts:
    """The probe on `text` or `raw_text`: human against raw AI, each other pair, and each source."""
    groups = positions(rows["group_id"], rows["group_id"])
    natural = _natural(rows)
    matched = natural & (np.bincount(groups, natural)[groups] > 1)
    keys = numbers(rows["group_id"])
    chosen = np.zeros(len(rows), bool)
    sources = sorted(rows["source"].filter(matched).unique().to_pylist())
    for source in sources:
        chosen |= _smallest(keys, matched & among(rows["source"], [source]), _GROUPS)
    sample, origins = _sample(rows, chosen, column)
    pairs = {pair: probe(sample, *pair) for pair in combinations(PROVENANCES, 2)}
    by_source = {source: probe(sample, HUMAN, RAW_AI, among(origins, [source])) for source in sources}
    overall = pairs[HUMAN, RAW_AI]
    humans, drafts = _train_classes(rows)
    alone = humans & ~among(rows["group_id"], rows["group_id"].filter(drafts))
    matched_drafts = drafts & among(rows["group_id"], rows["group_id"].filter(humans))
    too_few = overall is None or matched_drafts.sum() < _MATCHED_SHARE * drafts.sum()
    # A detector also learns from the humans that have no draft.
    many_alone = drafts.any() and alone.sum() > _UNMATCHED_SHARE * humans.sum()
    in_train = _probe_train(rows, humans, drafts, column) if too_few or many_alone else None
    by_train = too_few and in_train is not None and _passes(overall)
    decisive = in_train if by_train else overall
    unmatched: Unmatched = {"humans": int(alone.sum()), "of": int(humans.sum()), "probe": in_train}
    surface = _marks_and_openings(rows)
    return {
        "column": column,
        "limit": LIMIT,
        "passed": _passes(decisive),
        "probe": decisive,
        "basis": "train" if by_train else "matched",
        "by_class_pair": [result for result in pairs.values() if result],
        "by_source": [{**result, "source": source} for source, result in by_source.items() if result],
        "unmatched": unmatched if many_alone and not by_train else None,
        "marks": surface["marks"],
        "openings": surface["openings"],
    }


def _passes(result: ProbeResult | None) -> bool:
    return result is None or result["low"] <= LIMIT


def _sample(rows: pa.Table, chosen: Mask, column: str) -> tuple[Sample, pa.ChunkedArray]:
    """The chosen rows as the probe sees them, and their sources."""
    wanted = rows.select(["id", "provenance", "group_id", "cluster_id", "source", column])
    found = pick(wanted, np.flatnonzero(chosen)).sort_by("id")
    return read_sample(found, column), found["source"]


def _train_classes(rows: pa.Table) -> tuple[Mask, Mask]:
    """Train's humans and its raw AI texts, or the rewritten ones if more of those came without a draft."""
    train = _natural(rows) & among(rows["split"], ["train"])
    humans, drafts, rewrites = (
        train & among(rows["provenance"], [name]) for name in (HUMAN, RAW_AI, REWRITTEN_AI)
    )
    orphans = rewrites & mask(rows["parent_id"].is_null())
    return humans, orphans if orphans.sum() > drafts.sum() else drafts


def _probe_train(rows: pa.Table, humans: Mask, drafts: Mask, column: str) -> ProbeResult | None:
    if not drafts.any():
        return None
    keys = numbers(rows["id"])
    sample, _ = _sample(rows, _smallest(keys, humans, _TEXTS) | _smallest(keys, drafts, _TEXTS), column)
    ai_class = rows["provenance"][int(drafts.argmax())].as_py()
    return tell_apart(sample, HUMAN, ai_class, np.ones(len(sample.groups), bool))


def describe_feature(entry: TellingFeature) -> str:
    """A feature at fault, with its class and its example."""
    example = f", as in {entry['example']!r}" if entry["example"] else ""
    return f"{entry['feature']} (more in {entry['higher_in']}{example})"


def probe_remark(shortcuts: Shortcuts) -> str:
    """What the probe found, in a sentence or two."""
    found = shortcuts["probe"]
    if found is None:
        return "There are too few independent human and AI texts for the shortcut probe to run."
    rows = "in matched groups" if shortcuts["basis"] == "matched" else "in all of train, as few are matched,"
    remark = (
        f"Surface alone tells {' from '.join(found['classes'])} {rows} at AUROC {found['auroc']:.2f} "
        f"({found['low']:.2f} to {found['high']:.2f}; 0.5 is chance)."
    )
    if shortcuts["passed"]:
        return remark
    features = "; ".join(map(describe_feature, found["features"][:_NAMED_FEATURES]))
    return f"{remark} It goes by {features or 'several features together'}."


def without_wording(shortcuts: Shortcuts) -> Shortcuts:
    """A copy that quotes no text."""
    bare = deepcopy(shortcuts)
    bare["openings"] = []
    in_train = bare["unmatched"]["probe"] if bare["unmatched"] else None
    for result in filter(None, [bare["probe"], in_train, *bare["by_class_pair"], *bare["by_source"]]):
        for entry in result["features"]:
            entry["example"] = None
            entry["feature"] = re.sub(r'^(\w+ words) ".*', r"\1", entry["feature"], flags=re.DOTALL)
    return bare


def unmatched_remark(unmatched: Unmatched) -> str:
    remark = "{humans:,} of the {of:,} humans in train have no draft, so the probe leaves them out.".format(
        **unmatched
    )
    if found := unmatched["probe"]:
        at_fault = "".join(f", by {entry['feature']}" for entry in found["features"][:1])
        remark += f" With them it gives {found['auroc']:.2f}{at_fault}."
    return remark


def _marks_and_openings(rows: pa.Table) -> dict[str, Any]:
    """By source and class: the marks in `raw_text` and `text`, and the openings that many texts share."""
    labels = pc.binary_join_element_wise(rows["source"], rows["provenance"], "\x1f")
    keys = numbers(rows["id"])
    natural = _natural(rows)
    found = {"marks": list[Any](), "openings": list[Any]()}
    for label in sorted(labels.filter(natural).drop_null().unique().to_pylist()):
        chosen = _smallest(keys, natural & among(labels, [label]), _TEXTS)
        part = pick(rows.select(["text", "raw_text"]), np.flatnonzero(chosen))
        about = dict(zip(("source", "provenance"), label.rsplit("\x1f", 1), strict=True)) | {
            "sampled": len(part)
        }
        found["marks"] += [about | mark for mark in _marks(part)]
        found["openings"] += [about | opening for opening in _openings(part["text"])]
    return found


def _marks(part: pa.Table) -> list[dict[str, Any]]:
    before, after = ((features(part[column]) > 0).sum(axis=0) for column in ("raw_text", "text"))
    counts = dict(zip(FEATURES, zip(before.tolist(), after.tolist(), strict=True), strict=True))
    return [
        {"mark": mark, "raw_text": counts[mark][0], "text": counts[mark][1]}
        for mark in MARKS
        if any(counts[mark])
    ]


def _openings(texts: pa.ChunkedArray) -> list[dict[str, Any]]:
    heads = pc.utf8_slice_codeunits(texts, 0, 80).to_pylist()
    counts = Counter(" ".join(word_list(head)[:_OPENING_WORDS]) for head in heads)
    least = max(_COMMON_TEXTS, _COMMON_SHARE * len(heads))
    common = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:3]
    return [{"opening": opening, "texts": count} for opening, count in common if count >= least]
