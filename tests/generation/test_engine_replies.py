import os

import pytest

from corpus import pretrained
from corpus.errors import EngineError

ODD_ENGINE = """
import numpy as np
from standin import answer
from corpus.generators import Engine, Reply

ODDITIES = [
    {"text": None},
    {"text": b"bytes"},
    {"text": ["parts"]},
    {"text": "half \\ud83d"},
    {"text": "long " * 9_000_000},
    {"finish_reason": None, "prompt_tokens": None, "completion_tokens": np.int64(20)},
    {"prompt_tokens": 2**70, "completion_tokens": float("nan"), "reasoning_tokens": "many"},
    {"revision": 7, "sent": {"top_k": 1}, "dollars": float("inf"), "created_at": "now"},
]

class Odd(Engine):
    revision = 3

    def generate(self, requests):
        whole = [{"request_id": r.id, "text": answer(r.prompt, r.seed)} for r in requests]
        return [Reply(**fields | (ODDITIES.pop() if ODDITIES else {})) for fields in whole]

class Twice(Engine):
    def generate(self, requests):
        return [Reply(r.id, answer(r.prompt, r.seed)) for r in requests] * 2
"""


def use_engine(project, name):
    (project.folder / "odd.py").write_text(ODD_ENGINE)
    project.recipe |= {
        "models": [{"name": "m", "model": "m", "engine": f"odd.py:{name}"}],
        "splits": {"train": 1},
    }
    return project.source("news", 8).generator("m")


def test_no_reply_however_large_or_oddly_typed_breaks_a_build(project):
    assert use_engine(project, "Odd").build().written == 8
    assert project.build().requests == 0
    assert (project.folder / "catalog.journal").stat().st_size < 100_000


def test_an_engine_that_answers_twice_is_named_and_its_replies_are_kept(project):
    with pytest.raises(EngineError, match="one Reply for each request"):
        use_engine(project, "Twice").build()
    assert project.column("SELECT count(*) FROM requests") == [8]


def test_local_weights_are_hashed_again_only_when_they_change(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    hashed = []
    sha256 = pretrained.file_sha256
    monkeypatch.setattr(pretrained, "file_sha256", lambda file: hashed.append(file) or sha256(file))
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(b"a" * 2**20)
    first = pretrained.locate(str(tmp_path))
    assert pretrained.locate(str(tmp_path)) == first and len(hashed) == 1
    weights.write_bytes(b"b" * 2**20)
    os.utime(weights, (1, 1))
    assert pretrained.locate(str(tmp_path)) != first
