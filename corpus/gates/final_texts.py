"""From a source's texts as they were read to those that the catalog stores, with their measures and faults.

The work goes a block at a time, and only on the rows that the build's cache does not have.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus.caching import BuildCache
from corpus.columns import Integers, Mask, among, mask, pick, with_columns
from corpus.gates.cleaning import clean, unwrap_perturbed
from corpus.gates.faults import fault_of, lower_words
from corpus.gates.filtered_rows import FilteredRows, depths, oldest_ancestors, with_ancestors
from corpus.generators.writers import RejectionReason
from corpus.long_columns import byte_lengths, gather, joined, worth_storing
from corpus.recipe import Source
from corpus.records import checksums
from corpus.schema import HUMAN
from corpus.sources.contacts import mask_column
from corpus.sources.hashing import hashes
from corpus.thai import canonical, canonical_array, measure

#: What is done to a row's text. Only a machine's is cleaned, and one that is kept as received is only measured.
PLAIN, MACHINE, AS_RECEIVED, PERTURBED_MACHINE = range(4)
MEASURES = ("language", "chars", "words")


def treatments_of(rows: pa.Table) -> Integers:
    benchmark = mask(rows["benchmark"])
    perturbed = mask(rows["perturbed"])
    human = among(rows["provenance"], [HUMAN])
    cases = [benchmark, perturbed & human, perturbed, human]
    return np.select(cases, [AS_RECEIVED, AS_RECEIVED, PERTURBED_MACHINE, PLAIN], MACHINE)


def treat_texts(sieve: FilteredRows, treatments: Integers, source: Source, cache: BuildCache) -> None:
    """Give the rows their final text and its measures, and reject the machine texts that are at fault."""
    received = sieve.rows["text"]
    sizes = byte_lengths(received)
    parents = sieve.parents
    by_machine = np.isin(treatments, [MACHINE, PERTURBED_MACHINE])

    def work(wanted: Integers) -> pa.Table:
        # A machine's text is cleaned in the light of its parent's, so the ancestors are treated along with it.
        family = with_ancestors(wanted, parents)
        own_parents = np.where(parents[family] >= 0, np.searchsorted(family, parents[family]), -1)
        texts = pick(pa.table({"text": received}), family)["text"]
        block = (texts, treatments[family], own_parents, source)
        if machine_bytes := int(sizes[family][by_machine[family]].sum()):
            treated = cache.workers.run(machine_bytes, _treated, *block)
        else:
            treated = _treated(*block)
        if np.array_equal(family, wanted):
            return treated
        return treated.take(np.searchsorted(family, wanted))

    stored = cache.rows(int(sizes.sum()), "texts", source.name, source.markup, source.mask_contacts)
    by_family = np.argsort(oldest_ancestors(parents), kind="stable")
    at_once = cache.workers.count if by_machine.any() else 2
    table, places = stored.results(_keys(sieve, treatments), work, sizes, by_family, at_once)

    changed = mask(table["text"].is_valid())[places]
    text_places = np.where(changed, len(received) + places, np.arange(len(received)))
    found = table.select([*MEASURES, "text_sha256", "reason", "detail"]).take(places)
    sieve.update(
        text=gather(joined([received, table["text"]]), text_places, cache.scratch),
        **{name: found[name] for name in (*MEASURES, "text_sha256")},
    )
    sieve.reject(mask(found["reason"].is_valid()), found["reason"], detail=found["detail"])


def _keys(sieve: FilteredRows, treatments: Integers) -> pa.ChunkedArray:
    """For each row, a name for all that its final text depends on, but the source's settings.

    A row's id is a hash of its `raw_text`, so the text itself is hashed only where something was cut from that.
    """
    rows = sieve.rows
    parts = [rows["id"], pa.array(treatments).cast(pa.string())]
    trimmed = pc.not_equal(rows["text"], rows["raw_text"])
    if pc.any(trimmed).as_py():
        text_hashes = pa.chunked_array(map(hashes, rows["text"].chunks)).cast(pa.string())
        parts.append(pc.if_else(trimmed, text_hashes, ""))
    keys = pc.binary_join_element_wise(*parts, "")
    has_parent = pa.array(sieve.parents >= 0)
    own = keys
    for _ in range(depths(sieve.parents).max()):
        chained = hashes(_whole(own), _whole(keys).take(np.maximum(sieve.parents, 0)))
        keys = pc.if_else(has_parent, chained.cast(pa.string()), own)
    return keys


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks().cast(pa.large_string())


def _treated(received: pa.ChunkedArray, treatments: Integers, parents: Integers, source: Source) -> pa.Table:
    """The final texts with their measures and faults. `text` may be null where it is as it was received."""
    texts = canonical_array(received, source.markup)
    reasons: list[str | None] = [None] * len(received)
    details = reasons.copy()
    unwrapped = received
    if np.isin(treatments, [MACHINE, PERTURBED_MACHINE]).any():
        block = _MachineTexts(received, texts, parents, source.markup)
        for row in block.parents_first(treatments == MACHINE):
            if fault := block.clean(row):
                reasons[row], details[row] = fault
        for row in block.parents_first(treatments == PERTURBED_MACHINE):
            block.unwrap(row)
        texts = pa.chunked_array([block.canonical], received.type)
        unwrapped = pa.chunked_array([block.received], received.type)
    if source.mask_contacts:  # markup or an invisible character may have hidden one until now
        texts = mask_column(texts)
    found = measure(texts).select(MEASURES)
    as_received = np.isin(treatments, [AS_RECEIVED, PERTURBED_MACHINE])
    if as_received.any():
        texts = pc.if_else(pa.array(as_received), unwrapped, texts)
        found = with_columns(found, chars=pc.utf8_length(texts))
    return with_columns(
        found,
        # Not if_else, which would keep the bytes of the null rows.
        text=texts.take(pa.array(np.arange(len(texts)), mask=~worth_storing(received, texts))),
        text_sha256=checksums(texts),
        reason=pa.array(reasons, pa.string()),
        detail=pa.array(details, pa.string()),
    )


class _MachineTexts:
    """A block's texts as Python strings, from which the chat around a machine's writing is taken."""

    def __init__(
        self, received: pa.ChunkedArray, texts: pa.ChunkedArray, parents: Integers, markup: str
    ) -> None:
        self.received: list[str] = received.to_pylist()
        self.canonical: list[str] = texts.to_pylist()
        self._parents = parents
        self._markup = markup

    def parents_first(self, marked: Mask) -> list[int]:
        order = np.argsort(depths(self._parents), kind="stable")
        return list(order[marked[order]].tolist())

    def clean(self, row: int) -> RejectionReason | None:
        """Clean a row's canonical text, and return its fault."""
        original = self._original(row)
        cleaned = clean(self.received[row], original)
        if cleaned != self.received[row].strip():
            self.canonical[row] = canonical(cleaned, self._markup)
        return fault_of(self.canonical[row], lower_words(self.canonical[row]), original)

    def unwrap(self, row: int) -> None:
        """A perturbed text is kept as it was received, but for the chat that no other machine text keeps."""
        kept = unwrap_perturbed(self.received[row], self._original(row))
        if kept != self.received[row]:
            self.received[row] = kept
            self.canonical[row] = canonical(kept, self._markup)

    def _original(self, row: int) -> str:
        parent = self._parents[row]
        return self.canonical[parent] if parent >= 0 else ""
