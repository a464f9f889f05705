"""The instant engine of `generation.py overhead`: it answers from an earlier build's journal."""

import json
from pathlib import Path

from corpus.generators import Engine, Reply


class Replay(Engine):
    capacity = 256

    def __init__(self, model):
        super().__init__(model)
        records = map(json.loads, Path(model.options["journal"]).read_bytes().splitlines())
        self._replies = {
            r["id"]: Reply(
                r["id"], r["reply"], r["finish_reason"], r["prompt_tokens"], r["completion_tokens"]
            )
            for r in records
            if "reply" in r
        }

    def generate(self, requests):
        return [self._replies[request.id] for request in requests]
