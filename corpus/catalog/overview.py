"""The questions that the curator's report asks of the catalog, beyond the audit's."""

from typing import Any

from corpus.catalog.connection import Connection
from corpus.catalog.querying import read_group, run
from corpus.schema import PROVENANCES

_SAMPLES = 8
_LENGTH_BINS = 30

_QUERIES = {
    "funnel": """
        WITH read AS (SELECT source, count(*) AS read FROM store.inputs GROUP BY source),
        kept AS (
            SELECT source, count(*) FILTER (generated_at IS NULL) AS accepted, count(generated_at) AS generated
            FROM texts GROUP BY source
        ), lost AS (
            SELECT source, sum(n)::BIGINT AS rejected,
                string_agg(reason || ' ' || format('{:,}', n), ', ' ORDER BY n DESC, reason) AS reasons
            FROM (SELECT source, reason, count(*) AS n FROM rejections WHERE request_ids IS NULL GROUP BY ALL)
            GROUP BY source)
        SELECT source, read AS "rows read", coalesce(rejected, 0) AS rejected, coalesce(accepted, 0) AS accepted,
            coalesce(generated, 0) AS generated, reasons
        FROM read LEFT JOIN kept USING (source) LEFT JOIN lost USING (source) ORDER BY source""",
    "families": f"""
        SELECT provenance AS class, coalesce(rewriter_family, generator_family, source_family) AS family,
            count(*) FILTER (split = 'train') AS train, count(*) FILTER (split = 'dev') AS dev,
            count(*) FILTER (split = 'calibration') AS calibration, count(*) FILTER (split = 'test') AS test
        FROM texts GROUP BY class, family
        ORDER BY list_position({list(PROVENANCES)}, class), family""",
    "lengths": f"""
        WITH step AS (SELECT greatest(ceil(quantile_cont(chars, 0.98) / {_LENGTH_BINS}), 1)::INT AS width FROM texts)
        SELECT provenance, width, least(chars // width, {_LENGTH_BINS} - 1) AS bin, count(*) AS texts
        FROM texts, step WHERE NOT perturbed GROUP BY ALL""",
    "edits": """
        SELECT coalesce(method, 'unknown') AS method, provenance, count(*) AS texts,
            quantile_cont(edit_ratio, [0.05, 0.5, 0.95]) AS quantiles
        FROM texts WHERE edit_ratio IS NOT NULL GROUP BY ALL ORDER BY provenance, method""",
    "clusters": """
        WITH largest AS (
            SELECT cluster_id, any_value(split) AS split, count(DISTINCT group_id) AS groups, count(*) AS texts,
                string_agg(DISTINCT source, ', ' ORDER BY source) AS sources
            FROM texts GROUP BY cluster_id HAVING groups > 1 ORDER BY groups DESC, cluster_id LIMIT 10
        ), members AS (
            SELECT id, group_id, cluster_id, source_family, author, document
            FROM texts SEMI JOIN largest USING (cluster_id)
        ), ties AS (
            SELECT cluster_id, group_id, 'author' AS kind, source_family || ':' || author AS value FROM members
            UNION SELECT cluster_id, group_id, 'document', document FROM members
            UNION SELECT cluster_id, group_id, kind, value FROM links JOIN members ON id = text_id
        ), causes AS (
            SELECT cluster_id, kind, count(*) AS n FROM (
                SELECT cluster_id, kind FROM ties WHERE value IS NOT NULL
                GROUP BY cluster_id, kind, value HAVING count(*) > 1) GROUP BY ALL
            UNION ALL SELECT x.cluster_id, 'passage', count(*) FROM near_duplicates
            JOIN members x ON x.id = a JOIN members y ON y.id = b WHERE x.group_id <> y.group_id GROUP BY ALL)
        SELECT cluster_id AS cluster, split, groups, texts, sources, (
            SELECT coalesce(
                string_agg(format('{:,} shared {}{}', n, kind, if(n > 1, 's', '')), ', ' ORDER BY n DESC),
                'shared passages')
            FROM causes c WHERE c.cluster_id = largest.cluster_id) AS "joined by"
        FROM largest ORDER BY groups DESC, cluster""",
    # The fullest groups, taking turns between languages and sources.
    "samples": f"""
        WITH groups AS (
            SELECT group_id, min(language) AS language, min(source) AS source, count(DISTINCT provenance) AS classes
            FROM texts GROUP BY group_id
        ), best AS (
            FROM groups QUALIFY row_number() OVER (PARTITION BY language, source ORDER BY classes DESC, group_id) <= 2)
        SELECT group_id FROM best
        ORDER BY classes = 1, row_number() OVER (PARTITION BY language ORDER BY classes DESC, group_id), language
        LIMIT {_SAMPLES}""",
}


def overview(connection: Connection) -> dict[str, Any]:
    # A release keeps no list of near duplicates.
    if not run(connection, "FROM duckdb_views() WHERE view_name = 'near_duplicates'").rows:
        connection.execute("CREATE TEMP TABLE near_duplicates (a VARCHAR, b VARCHAR)")
    found = {name: run(connection, query).records() for name, query in _QUERIES.items()}
    samples = [read_group(connection, entry["group_id"])["texts"] for entry in found["samples"]]
    return found | {"samples": samples, "length_bins": _LENGTH_BINS}
