-- A row's place in the last build. A rebuild leaves unchanged rows where they are, so the table's order is not it.
ALTER TABLE store.texts ADD COLUMN build_order BIGINT;
