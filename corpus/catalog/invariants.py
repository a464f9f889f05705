"""The invariants that SQL can check, on rows from a catalog or a release."""

from collections.abc import Iterator, Mapping

import pyarrow as pa

from corpus.catalog.connection import scratch
from corpus.schema import AI_ORIGIN, PROVENANCES, SPLITS

#: All that a frozen row must keep, but its split. Catalogs store its hash, so the list can never change.
FROZEN_COLUMNS = (
    "text_sha256",
    "group_id",
    "parent_id",
    "provenance",
    "source",
    "source_family",
    "source_id",
    "generator",
    "generator_family",
    "generator_revision",
    "rewriter",
    "rewriter_family",
    "rewriter_model_family",
    "topic_writer_family",
    "method",
)
FINGERPRINT = "md5(" + " || chr(31) || ".join(f"coalesce({name}, '')" for name in FROZEN_COLUMNS) + ")"

_ROW = "SELECT id FROM texts WHERE "
_EDGE = "SELECT c.id FROM texts c JOIN texts p ON p.id = c.parent_id WHERE "
_AI = f"IN {AI_ORIGIN}"

#: (invariant, what is wrong, the query that names the rows)
CHECKS = (
    (3, "an id is on several rows", "SELECT id FROM texts GROUP BY id HAVING count(*) > 1"),
    (
        3,
        "the text does not match its checksum",
        "SELECT id FROM bodies WHERE sha256(text) IS DISTINCT FROM text_sha256",
    ),
    (
        3,
        "an id, group, cluster, source or checksum is missing",
        _ROW
        + "(id || group_id || cluster_id || source || source_family || source_id || text_sha256) IS NULL",
    ),
    (
        3,
        "the split is none of the four",
        _ROW + f"coalesce(split, '') NOT IN {SPLITS}",
    ),
    (
        3,
        "the provenance is none of the four",
        _ROW
        + f"""coalesce(provenance, CASE WHEN benchmark THEN 'human' ELSE '' END)
            NOT IN {PROVENANCES}""",
    ),
    (
        3,
        "the parent is missing",
        _ROW
        + """parent_id NOT IN (SELECT id FROM texts WHERE id IS NOT NULL)
            OR (parent_id IS NULL AND generated_at IS NOT NULL AND provenance <> 'raw_ai')""",
    ),
    (3, "the parent is in another group", _EDGE + "c.group_id <> p.group_id"),
    (
        3,
        "the provenance does not follow from the parent's",
        _EDGE
        + f"""(c.provenance {_AI}) <> (p.provenance {_AI})
            OR (c.provenance = 'human' AND p.provenance <> 'human')""",
    ),
    (
        3,
        "the row is its own ancestor",
        """WITH RECURSIVE rooted AS (
            SELECT id FROM texts WHERE parent_id IS NULL OR parent_id NOT IN (SELECT id FROM texts)
            UNION SELECT t.id FROM texts t JOIN rooted r ON t.parent_id = r.id)
        SELECT id FROM texts ANTI JOIN rooted USING (id)""",
    ),
    (3, "an AI text has no generator family", _ROW + f"provenance {_AI} AND generator_family IS NULL"),
    (
        3,
        "an edited text has no rewriter family",
        _ROW + "provenance IN ('ai_edited_human', 'rewritten_ai') AND rewriter_family IS NULL",
    ),
    (
        4,
        "a source row is neither used nor rejected",
        """SELECT source || ':' || source_id FROM (
            FROM inputs EXCEPT ALL (
                SELECT source, source_id FROM texts WHERE generated_at IS NULL
                UNION ALL SELECT source, source_id FROM rejections
                WHERE reason IS NOT NULL AND request_ids IS NULL))""",
    ),
    (
        4,
        "a request is neither used nor rejected",
        """SELECT id FROM requests ANTI JOIN texts ON texts.id = requests.text_id
        EXCEPT SELECT unnest(request_ids) FROM rejections WHERE reason IS NOT NULL""",
    ),
    (
        5,
        "a frozen row has moved to another split",
        "SELECT DISTINCT id FROM texts t JOIN frozen f USING (id) WHERE t.split IS DISTINCT FROM f.split",
    ),
    (
        5,
        "the text of a frozen row is in another split",
        "SELECT DISTINCT t.id FROM texts t JOIN frozen f USING (text_sha256) WHERE t.split <> f.split",
    ),
    (
        5,
        "a frozen row's text or lineage has changed",
        f"SELECT DISTINCT id FROM texts JOIN (SELECT id, fingerprint FROM frozen) USING (id) "
        f"WHERE {FINGERPRINT} <> fingerprint",
    ),
)


def failed_checks(
    rows: pa.Table, bodies: pa.Table, ledger: Mapping[str, pa.Table]
) -> Iterator[tuple[int, str, list[str]]]:
    """Each check that fails, with the ids at fault. `bodies` holds the rows whose text can be checked."""
    frozen = ledger["frozen"]
    if "text_sha256" not in frozen.column_names:  # a release of format 1
        frozen = frozen.append_column("text_sha256", pa.nulls(len(frozen), pa.string()))
    with scratch() as connection:
        for name, table in {"texts": rows, "bodies": bodies, **ledger, "frozen": frozen}.items():
            connection.register(name, table)
        for invariant, problem, query in CHECKS:
            if ids := sorted(str(found) for (found,) in connection.execute(query).fetchall()):
                yield invariant, problem, ids
