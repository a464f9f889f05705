"""The counts that the build's summary, the audit and the card show, on rows from anywhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from corpus.catalog.connection import scratch
from corpus.catalog.invariants import FINGERPRINT
from corpus.catalog.querying import run
from corpus.schema import AI_ORIGIN, PROVENANCES, SPLITS
from corpus.statistics import humans_needed

Count = Callable[..., list[dict[str, Any]]]

_BY_CLASS = ", ".join(f"count(*) FILTER (provenance = '{name}') AS {name}" for name in PROVENANCES)
_BY_SPLIT = ", ".join(f"count(*) FILTER (split = '{name}') AS {name}" for name in SPLITS)
_CLASS_BITS = f"bit_or(1 << list_position({list(PROVENANCES)}, provenance))"
_SPLIT_ORDER = f"list_position({list(SPLITS)}, split)"
#: The rows that the splits' shares are of, and those of them that have one source and language.
_SHARED_OUT = "texts WHERE generated_at IS NULL AND NOT held_out"
_STRATUM = f"{_SHARED_OUT} AND source = ? AND language IS NOT DISTINCT FROM ?"
_ONLY_IN = f"""
    SELECT source, provenance, generator, rewriter, count(*) AS texts, {_BY_SPLIT}
    FROM {{}} ANTI JOIN {{}} USING (id) GROUP BY ALL ORDER BY ALL"""

QUERIES = {
    "classes": f"""
        SELECT split, {_BY_CLASS}, count(*) AS texts, count(DISTINCT cluster_id) AS clusters
        FROM texts GROUP BY split ORDER BY {_SPLIT_ORDER}""",
    # The classes that a group has, and those it should have: any that was planned for it and lost,
    # and any that other groups of its source and split have. A group that was never planned, as where a source
    # sets `drafts`, is compared only with what the others were imported with.
    "group_classes": f"""
        WITH groups AS (
            SELECT group_id, min(source) AS source, min(split) AS split, {_CLASS_BITS} AS classes,
                {_CLASS_BITS} FILTER (generated_at IS NULL) AS imported, count(generated_at) AS generated
            FROM texts GROUP BY group_id
        ), lost AS (
            SELECT group_id, {_CLASS_BITS} AS lost FROM rejections
            WHERE request_ids IS NOT NULL AND id IS NOT NULL GROUP BY group_id)
        SELECT group_id, classes, coalesce(lost, 0) | if(
            generated = 0 AND lost IS NULL, bit_or(imported) OVER peers, bit_or(classes) OVER peers) AS expected
        FROM groups LEFT JOIN lost USING (group_id) WINDOW peers AS (PARTITION BY source, split)""",
    "rejections": """
        SELECT reason, count(*) FILTER (request_ids IS NULL) AS source_rows,
            count(*) FILTER (request_ids IS NOT NULL AND id IS NOT NULL) AS planned_texts,
            count(*) FILTER (request_ids IS NOT NULL AND id IS NULL) AS other_replies
        FROM rejections GROUP BY reason ORDER BY count(*) DESC, reason""",
    "calibration": """
        SELECT language, count(DISTINCT cluster_id) FILTER (split = 'calibration') AS clusters
        FROM texts WHERE provenance = 'human' AND NOT perturbed AND language <> 'other' GROUP BY ALL ORDER BY ALL""",
    "strata": f"""
        SELECT source, language, count(*) AS texts, {_BY_SPLIT} FROM {_SHARED_OUT}
        GROUP BY source, language ORDER BY source, language""",
    "largest_cluster": f"SELECT count(*) AS texts FROM {_STRATUM} GROUP BY cluster_id ORDER BY texts DESC LIMIT 1",
    "busiest_author": f"""
        SELECT author AS name, count(*) AS texts FROM {_STRATUM} AND author IS NOT NULL
        GROUP BY author ORDER BY texts DESC, name DESC LIMIT 1""",
    "languages": f"SELECT language, {_BY_CLASS} FROM texts GROUP BY language ORDER BY language",
    "lengths": f"SELECT bucket AS length, {_BY_CLASS} FROM texts GROUP BY bucket ORDER BY min(words)",
    "sources": f"SELECT source, {_BY_CLASS} FROM texts GROUP BY source ORDER BY source",
    "tracks": f"SELECT track, {_BY_CLASS} FROM texts WHERE split = 'test' GROUP BY track ORDER BY track",
    "licenses": "SELECT license, count(*) AS texts FROM texts GROUP BY license ORDER BY texts DESC, license",
    "dates": """
        SELECT source, count(*) AS humans, count(*) FILTER (written_at > ?::DATE) AS after_cutoff,
            count(*) FILTER (written_at IS NULL) AS undated, max(written_at)::VARCHAR AS latest
        FROM texts WHERE provenance = 'human' AND generated_at IS NULL GROUP BY source ORDER BY source""",
    "contacts": """
        SELECT source, provenance, count(*) AS texts, sum(emails)::BIGINT AS emails, sum(phones)::BIGINT AS phones
        FROM texts WHERE emails + phones > 0 GROUP BY ALL ORDER BY ALL""",
    "genres": f"""
        SELECT coalesce(domain, source) AS genre, count(*) FILTER (provenance = 'human') AS humans,
            count(*) FILTER (provenance IN {AI_ORIGIN}) AS ai
        FROM texts WHERE split = 'train' GROUP BY genre HAVING humans + ai > 0 ORDER BY genre""",
    # Each text counts for the last model or rewriter that worked on it.
    "writers": """
        SELECT if(rewriter_family IS NULL, 'generator', 'rewriter') AS role,
            coalesce(if(rewriter_family IS NULL, generator, rewriter), 'unknown') AS name,
            coalesce(rewriter_family, generator_family) AS family,
            if(generated_at IS NULL, 'imported from ' || source, 'this recipe') AS origin, count(*) AS texts
        FROM texts WHERE coalesce(rewriter_family, generator_family) IS NOT NULL GROUP BY ALL ORDER BY ALL""",
    "fingerprints": f"""
        SELECT before, after FROM (SELECT id, {FINGERPRINT} AS before FROM old)
        JOIN (SELECT id, {FINGERPRINT} AS after FROM new) USING (id)""",
    "diff_added": _ONLY_IN.format("new", "old"),
    "diff_removed": _ONLY_IN.format("old", "new"),
    "diff_shared": f"""
        WITH a AS (SELECT id, split, track, {FINGERPRINT} AS fingerprint FROM old),
            b AS (SELECT id, split, track, {FINGERPRINT} AS fingerprint FROM new)
        SELECT count(*) AS shared, count(*) FILTER (a.track <> b.track) AS new_track,
            coalesce(list(id ORDER BY id) FILTER (a.split <> b.split), []) AS moved,
            coalesce(list(id ORDER BY id) FILTER (a.fingerprint <> b.fingerprint), []) AS changed
        FROM a JOIN b USING (id)""",
}
QUERIES["groups"] = f"""
    SELECT count(*) AS groups, count(*) FILTER (bit_count(classes) = 4) AS four_class,
        count(*) FILTER (bit_count(expected) > 1) AS matched, count(*) FILTER (classes <> expected) AS incomplete
    FROM ({QUERIES["group_classes"]})"""

QUERIES["incomplete"] = f"SELECT group_id FROM ({QUERIES['group_classes']}) WHERE classes <> expected"


@contextmanager
def counting(**tables: pa.Table) -> Iterator[Count]:
    """A function that runs one of QUERIES on these tables."""
    with scratch() as connection:
        for name, table in tables.items():
            connection.register(name, table)
        yield lambda name, *values: run(connection, QUERIES[name], values).records()


def calibration(count: Count) -> list[dict[str, Any]]:
    """Independent human clusters by language, against what a guaranteed 1% and 0.1% need."""
    needed = {"needed_for_1%": humans_needed(0.01), "needed_for_0.1%": humans_needed(0.001)}
    return [entry | needed for entry in count("calibration")]
