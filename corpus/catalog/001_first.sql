CREATE SCHEMA store;

CREATE TABLE store.facts (key VARCHAR, value VARCHAR);

-- raw_text is null where it equals text. A retired row was frozen, and has since left its source.
CREATE TABLE store.texts (
    id VARCHAR, group_id VARCHAR, parent_id VARCHAR, cluster_id VARCHAR, provenance VARCHAR,
    text VARCHAR, raw_text VARCHAR, text_sha256 VARCHAR, language VARCHAR, chars INTEGER, words INTEGER,
    topic VARCHAR, topic_writer_family VARCHAR, domain VARCHAR,
    source VARCHAR, source_family VARCHAR, source_id VARCHAR,
    author VARCHAR, document VARCHAR, license VARCHAR, url VARCHAR, written_at DATE,
    generator VARCHAR, generator_family VARCHAR, generator_revision VARCHAR,
    rewriter VARCHAR, rewriter_family VARCHAR, rewriter_model_family VARCHAR,
    method VARCHAR, perturbed BOOLEAN, edit_ratio DOUBLE, generated_at TIMESTAMP,
    benchmark BOOLEAN, benchmark_label VARCHAR, benchmark_split VARCHAR,
    split VARCHAR, track VARCHAR, retired BOOLEAN DEFAULT false
);
CREATE TABLE store.rejections (
    id VARCHAR, source VARCHAR, source_id VARCHAR, group_id VARCHAR, provenance VARCHAR,
    generator VARCHAR, rewriter VARCHAR, method VARCHAR, reason VARCHAR, detail VARCHAR,
    file VARCHAR, line BIGINT, duplicate_of VARCHAR, raw_text VARCHAR, request_ids VARCHAR[]
);
CREATE TABLE store.near_duplicates (a VARCHAR, b VARCHAR, jaccard DOUBLE, containment DOUBLE, cosine DOUBLE);
CREATE TABLE store.spans (
    text_id VARCHAR, text_start INTEGER, text_end INTEGER, parent_start INTEGER, parent_end INTEGER,
    operation VARCHAR
);
CREATE TABLE store.links (text_id VARCHAR, kind VARCHAR, value VARCHAR);
CREATE TABLE store.inputs (source VARCHAR, source_id VARCHAR);
CREATE TABLE store.request_uses (request_id VARCHAR, text_id VARCHAR);

-- Append-only copies of the journal's two kinds of record.
CREATE TABLE store.replies (
    id VARCHAR, job VARCHAR, group_id VARCHAR, split VARCHAR, model VARCHAR, revision VARCHAR, engine VARCHAR,
    setup VARCHAR, prompt VARCHAR, examples VARCHAR[][], sampling VARCHAR, seed BIGINT, reply VARCHAR,
    finish_reason VARCHAR, prompt_tokens INTEGER, completion_tokens INTEGER, created_at DOUBLE, seconds DOUBLE
);
CREATE TABLE store.notes (key VARCHAR, value VARCHAR);

CREATE TABLE store.releases (name VARCHAR, created_at TIMESTAMP, sha256 VARCHAR, boilerplate VARCHAR);
CREATE TABLE store.release_rows (release VARCHAR, id VARCHAR, split VARCHAR, fingerprint VARCHAR);
CREATE TABLE store.progress (
    state VARCHAR, texts_planned BIGINT, texts_finished BIGINT, updated_at TIMESTAMP
);
