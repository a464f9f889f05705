ALTER TABLE store.replies ADD COLUMN system VARCHAR;
ALTER TABLE store.replies ADD COLUMN sent VARCHAR;
ALTER TABLE store.replies ADD COLUMN reasoning_tokens INTEGER;
ALTER TABLE store.replies ADD COLUMN dollars DOUBLE;
