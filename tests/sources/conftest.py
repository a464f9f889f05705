import json
from collections import Counter

import pytest

from corpus.recipe import Recipe, Source
from corpus.records import REJECTIONS, TEXTS
from corpus.sources import check_source, read_source


class Read:
    def __init__(self, result):
        assert result.rows.schema == TEXTS
        assert result.rejections.schema == REJECTIONS
        assert result.read == len(result.rows) + len(result.rejections)
        assert result.rejections["source_id"].null_count == 0
        self.result = result
        self.rows, self.rejections = result.rows.to_pylist(), result.rejections.to_pylist()
        self.by_id = {row["source_id"]: row for row in self.rows}
        self.reasons = {row["source_id"]: row["reason"] for row in self.rejections}
        self.counts = Counter(row["reason"] for row in self.rejections)

    def values(self, *columns):
        picked = [tuple(row[column] for column in columns) for row in self.rows]
        return picked if len(columns) > 1 else [value for (value,) in picked]


@pytest.fixture
def read(tmp_path):
    """Read a file made of `content`: bytes, a string, or rows for JSON Lines."""

    def run(content=None, file="rows.jsonl", recipe=None, **keys):
        if isinstance(content, list):
            content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
        if content is not None:
            (tmp_path / file).write_bytes(content.encode() if isinstance(content, str) else content)
            keys["path"] = file
        source = Source(**{"name": "s"} | keys)
        whole = Recipe(sources=[source], folder=tmp_path, **recipe or {})
        check_source(source, whole)
        return Read(read_source(source, whole))

    return run


@pytest.fixture
def humans():
    """Good rows, so that a few bad ones beside them do not stop the reading."""
    return [{"id": f"ok{n}", "text": f"Good text {n}.", "provenance": "human"} for n in range(12)]
