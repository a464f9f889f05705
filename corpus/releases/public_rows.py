"""The rows and the ledger as a release has them: no author's name, no local path, nothing that was stripped."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.catalog import counts
from corpus.columns import Mask, among, mask, with_columns
from corpus.long_columns import stored_beside, without_long
from corpus.recipe import Recipe, Source
from corpus.releases.evidence import Evidence
from corpus.releases.private_names import PrivateNames, is_local_path, last_part, replace_values
from corpus.releases.public_facts import public_facts
from corpus.scratch import ScratchSpace
from corpus.sources import trimmer
from corpus.thai import canonical_array, count_words

#: A server or an imported file may name a model by its folder.
_MODEL_COLUMNS = ("generator", "generator_revision", "rewriter")
#: A value of an own column that is longer than either of these is wording, and not a label.
_LABEL_WORDS = 3
_LABEL_CHARACTERS = 32


def publish(evidence: Evidence, names: PrivateNames) -> Evidence:
    """`evidence` as it may be published. Whatever was linked still is."""
    recipe = evidence.recipe
    rows = _anonymous(without_removed(evidence.rows, recipe, evidence.scratch), recipe, names)
    rejections = _anonymous(evidence.ledger["rejections"], recipe, names)
    ledger = evidence.ledger | {
        "inputs": _anonymous(evidence.ledger["inputs"], recipe, names),
        "rejections": with_columns(
            rejections,
            file=replace_values(rejections["file"], names.file),
            duplicate_of=names.without_paths(rejections["duplicate_of"]),
        ),
        "links": _links(evidence.ledger["links"], evidence.rows, rows, recipe, names),
        "frozen": _frozen(evidence.ledger["frozen"], evidence.rows, rows),
    }
    return Evidence(rows, ledger, public_facts(evidence.facts, names), evidence.scratch)


def is_wording(value: Any) -> bool:
    return isinstance(value, str) and (len(value) > _LABEL_CHARACTERS or count_words(value) > _LABEL_WORDS)


def change_own_values(
    rows: pa.Table, change: Callable[[str, Any], Any], where: Mask | None = None
) -> pa.Table:
    """`rows` with `change(name, value)` for each value of an own column. None removes it."""

    def changed(cell: str) -> str:
        values = {name: change(name, value) for name, value in json.loads(cell).items()}
        return json.dumps(
            {name: value for name, value in values.items() if value is not None}, ensure_ascii=False
        )

    return with_columns(rows, own_columns=replace_values(rows["own_columns"], changed, where))


def without_removed(rows: pa.Table, recipe: Recipe, scratch: ScratchSpace) -> pa.Table:
    """`rows` without what `strip` and `mask_contacts` took from `text`, and without paths in own columns."""
    rows = change_own_values(rows, lambda _, value: None if is_local_path(str(value)) else value)
    for source in recipe.sources:
        if source.strip or source.mask_contacts:
            rows = _trimmed(rows, source, scratch)
    return rows


def _trimmed(rows: pa.Table, source: Source, scratch: ScratchSpace) -> pa.Table:
    trim = trimmer(source)
    own = among(rows["source"], [source.name])
    raw_texts = []
    stripped_topics = set()
    for batch in (
        rows.select(["text", "raw_text", "topic"]).append_column("own", pa.array(own)).to_batches(5000)
    ):
        part = batch.filter(batch["own"])
        if not len(part):
            raw_texts.append(batch["raw_text"])
            continue
        arrived = part["raw_text"].to_pylist()
        left = list(map(trim, arrived))
        for topic, before, after in zip(part["topic"].to_pylist(), arrived, left, strict=True):
            if topic and before != after and _holds(before, topic) and not _holds(after, topic):
                stripped_topics.add(topic)
        # A pattern may have matched only in a whole document, or in a reply without its preamble.
        candidates = pa.array(left, pa.large_string())
        agrees = mask(pc.equal(canonical_array(pa.chunked_array([candidates]), source.markup), part["text"]))
        safe = pc.if_else(pa.array(agrees), candidates, part["text"])
        public = pc.replace_with_mask(batch["raw_text"], batch["own"], safe)
        raw_texts += stored_beside(
            pa.chunked_array([batch["text"]]), pa.chunked_array([public]), scratch
        ).chunks
    topics = replace_values(
        rows["topic"], lambda topic: None if topic in stripped_topics else trim(topic).strip() or None, own
    )
    rows = with_columns(rows, raw_text=pa.chunked_array(raw_texts, pa.large_string()), topic=topics)
    return change_own_values(rows, lambda _, value: trim(value) if is_wording(value) else value, own)


def _holds(text: str, part: str) -> bool:
    return "".join(part.split()) in "".join(text.split())


def _anonymous(table: pa.Table, recipe: Recipe, names: PrivateNames) -> pa.Table:
    """Rows, rejections or inputs, with stand-ins in those of the naming columns that they have."""
    credited = [source.name for source in recipe.sources if source.credit_authors]
    changed = {}
    for column, field in (("source_id", "id"), ("document", "document"), ("url", "url")):
        if column in table.column_names:
            telling = [source.name for source in recipe.sources if _tells_author(source, field)]
            cells = replace_values(table[column], names.author, among(table["source"], telling))
            changed[column] = names.without_paths(cells)
    if "url" in changed:
        changed["url"] = pc.if_else(pc.equal(changed["url"], table["url"]), table["url"], None)
    if "author" in table.column_names:
        authors = replace_values(table["author"], names.author, ~among(table["source"], credited))
        changed["author"] = names.without_paths(authors)
    for column in _MODEL_COLUMNS:
        if column in table.column_names:
            changed[column] = replace_values(table[column], _model_name)
    return with_columns(table, **changed)


def _tells_author(source: Source, field: str) -> bool:
    """Whether the field is read from the same column as the author, who is not to be named."""
    if source.credit_authors:
        return False
    if field == "document" and not source.columns.get(field) and _tells_author(source, "id"):
        return True  # a passage's document is named after its row's id
    author_column = source.columns.get("author", "author").lower()
    return bool(author_column) and source.columns.get(field, field).lower() == author_column


def _model_name(name: str) -> str:
    return last_part(name) if is_local_path(name) else name


def _links(
    links: pa.Table, before: pa.Table, after: pa.Table, recipe: Recipe, names: PrivateNames
) -> pa.Table:
    """Each value becomes what the rows now have for it. One that no column is compared with is a pseudonym."""
    is_author, is_document, is_group = (
        among(links["kind"], [kind]) for kind in ("author", "document", "group")
    )
    shared = among(before["document"], links["value"].filter(is_document))
    documents = dict(
        zip(*(rows["document"].filter(shared).to_pylist() for rows in (before, after)), strict=True)
    )
    withheld = partial(names.pseudonym, "withheld")
    values = replace_values(links["value"], partial(_author_link, recipe=recipe, names=names), is_author)
    values = replace_values(values, lambda value: documents.get(value) or withheld(value), is_document)
    values = replace_values(values, withheld, ~(is_author | is_document | is_group))
    return with_columns(links, value=values)


def _author_link(value: str, recipe: Recipe, names: PrivateNames) -> str:
    """`value` is an author's name behind that of a source or of its family."""
    scopes = [name for source in recipe.sources for name in (source.name, source.family_name)]
    scope = max((name for name in scopes if value.startswith(f"{name}:")), key=len, default=None)
    if scope is None:
        return names.author(value)
    if all(source.credit_authors for source in recipe.sources if scope in (source.name, source.family_name)):
        return value
    return f"{scope}:{names.author(value[len(scope) + 1 :])}"


def _frozen(frozen: pa.Table, before: pa.Table, after: pa.Table) -> pa.Table:
    """The fingerprints of earlier releases. One that held for a row holds for its published form."""
    differs = [mask(pc.not_equal(before[name], after[name])) for name in ("source_id", *_MODEL_COLUMNS)]
    renamed = np.any(differs, axis=0)
    if not len(frozen) or not renamed.any():
        return frozen
    old, new = (without_long(rows).filter(renamed) for rows in (before, after))
    with counts.counting(old=old, new=new) as count:
        published = {entry["before"]: entry["after"] for entry in count("fingerprints")}
    fingerprints = replace_values(frozen["fingerprint"], lambda value: published.get(value, value))
    return with_columns(frozen, fingerprint=fingerprints)
