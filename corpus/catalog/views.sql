-- What analysts see. It is run again whenever the tables below it have changed.

CREATE OR REPLACE VIEW texts AS
SELECT * EXCLUDE (retired, build_order) REPLACE (coalesce(raw_text, text) AS raw_text) /* own columns */
FROM store.texts WHERE NOT retired;

CREATE OR REPLACE VIEW requests AS
SELECT r.id, u.text_id, model, revision, engine, prompt, examples, sampling, seed, reply, finish_reason,
    prompt_tokens, completion_tokens, seconds, make_timestamp((created_at * 1e6)::BIGINT) AS created_at, group_id,
    system, sent, reasoning_tokens, dollars
FROM store.replies r LEFT JOIN store.request_uses u ON u.request_id = r.id
WHERE (r.id, r.created_at) IN (SELECT (id, max(created_at)) FROM store.replies GROUP BY id);

CREATE OR REPLACE VIEW labels AS
SELECT id,
    CASE
        WHEN provenance = 'ai_edited_human' AND NOT coalesce(total_edit_ratio <= 0.35, false) THEN NULL
        ELSE provenance IN ('raw_ai', 'rewritten_ai')
    END::TINYINT AS origin,
    (provenance <> 'human')::TINYINT AS any_ai,
    (provenance IN ('raw_ai', 'rewritten_ai'))::TINYINT + any_ai AS ternary,
    origin AS raid,
    any_ai AS mage
FROM store.texts WHERE NOT retired;

CREATE OR REPLACE VIEW rejections AS SELECT * FROM store.rejections;
CREATE OR REPLACE VIEW near_duplicates AS SELECT * FROM store.near_duplicates;
CREATE OR REPLACE VIEW spans AS SELECT * FROM store.spans;
CREATE OR REPLACE VIEW links AS SELECT * FROM store.links;
CREATE OR REPLACE VIEW releases AS SELECT name, created_at, sha256 FROM store.releases;
CREATE OR REPLACE VIEW release_rows AS SELECT release, id, split FROM store.release_rows;
CREATE OR REPLACE VIEW progress AS SELECT * FROM store.progress;
