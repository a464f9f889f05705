"""Columns on disk behave as Arrow's do in memory, and take none of it."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus import long_columns, scratch
from corpus.long_columns import gather, map_blocks, on_disk
from corpus.scratch import ScratchSpace

TEXTS = [None if number % 7 == 3 else "ก" * number for number in range(40)]
stretches = st.tuples(st.integers(-1, 39), st.integers(1, 20)).map(
    lambda run: range(run[0], min(sum(run), 40))
)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scratch, "MEMORY_BYTES", 0)
        patch.setattr(scratch, "FILE_BYTES", 1 << 16)
        patch.setattr(long_columns, "BLOCK_BYTES", 300)
        patch.setattr(long_columns, "SHARED_BYTES", 200)
        yield ScratchSpace(tmp_path_factory.mktemp("scratch"))


@given(st.lists(st.integers(0, 40), max_size=6), st.lists(stretches, max_size=8))
def test_gathering_equals_taking(space, cuts, runs):
    column = pa.chunked_array([TEXTS[a:b] for a, b in pairwise([0, *sorted(cuts), 40])], pa.large_string())
    indices = np.array([index for run in runs for index in run], np.int64)
    assert gather(column, indices, space).to_pylist() == [[*TEXTS, None][index] for index in indices]


@given(st.sets(st.integers(0, 39)))
def test_a_change_to_some_rows_shares_or_copies_the_others(space, changed):
    texts = [f"{number:>60}" for number in range(40)]
    wanted = {texts[number] for number in changed}

    def change(block):
        return pa.chunked_array([[text.strip() if text in wanted else text for text in block.to_pylist()]])

    column = pa.chunked_array([texts[:7], texts[7:]])
    assert map_blocks(change, column, space).to_pylist() == change(column).to_pylist()


def test_texts_on_disk_take_no_memory_and_have_no_name(space):
    schema = pa.schema({"text": pa.large_string(), "raw_text": pa.large_string()})
    texts = ["x" * 1000] * 1000
    before = pa.total_allocated_bytes()
    table = on_disk((pa.record_batch([texts, texts], schema=schema) for _ in range(5)), schema, space)
    shuffled = gather(table["text"], np.arange(5000)[::-1], space)
    assert pa.total_allocated_bytes() - before < 500_000
    assert table["raw_text"].to_pylist() == shuffled.to_pylist() == texts * 5
    assert list(space.folder.iterdir()) == []
