"""A folder with sources and a recipe, built on the stand-in engine."""

import json
from pathlib import Path

import tomli_w
from standin import prose

import corpus
from corpus.build import build

ENGINE = f"{Path(__file__).with_name('standin.py')}:Instant"


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.folder.mkdir(exist_ok=True)
        self.recipe = {"seed": 7, "sources": [], "models": [], "generators": [], "rewriters": []}

    def source(self, name, rows=40, **settings):
        if isinstance(rows, int):
            rows = [
                {"id": f"{name}{n}", "topic": f"topic {n}", "text": prose(f"{name}{n}")} for n in range(rows)
            ]
        if any("provenance" in row for row in rows):
            rows = [{"provenance": "human"} | row for row in rows]
        lines = (json.dumps(row) + "\n" for row in rows)
        (self.folder / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
        others = [source for source in self.recipe["sources"] if source["name"] != name]
        self.recipe["sources"] = [*others, {"name": name, "path": f"{name}.jsonl", **settings}]
        return self

    def model(self, name, **options):
        options = {"log": str(self.folder / "calls.log"), **options}
        self.recipe["models"].append(
            {"name": name, "family": name, "model": name, "engine": ENGINE, "options": options}
        )
        return self

    def generator(self, model, **settings):
        self.recipe["generators"].append({"name": f"{model}-draft", "model": model, **settings})
        return self

    def rewriter(self, method, model=None, **settings):
        self.recipe["rewriters"].append(
            {"name": method, "method": method, **({"model": model} if model else {}), **settings}
        )
        return self

    def four_classes(self, model="alpha", **options):
        self.model(model, **options).generator(model).rewriter("polish", model, applies_to=["human"])
        return self.rewriter("paraphrase", model, applies_to=["raw_ai"])

    def hold_out(self, **families):
        self.recipe["splits"] = {"hold_out": families}
        return self

    def save(self):
        (self.folder / "corpus.toml").write_text(tomli_w.dumps(self.recipe), encoding="utf-8")
        return self

    def build(self, **options):
        return build(self.save().folder, **options)

    def freeze(self, name="v1", **options):
        return corpus.freeze(name, self.folder, **{"accept_shortcuts": True} | options)

    def sql(self, query):
        return corpus.sql(query, self.folder).rows

    def column(self, query):
        return [row[0] for row in self.sql(query)]

    def splits(self):
        return dict(self.sql("SELECT id, split FROM texts"))

    def reasons(self):
        return dict(self.sql("SELECT source_id, reason FROM rejections"))

    def violations(self, release=None):
        return [str(violation) for violation in corpus.verify(release, self.folder).violations]

    def calls(self):
        """The engine's loads and requests since this was last asked."""
        log = self.folder / "calls.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return lines
