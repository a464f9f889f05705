"""Random histories of a project, against an oracle that knows only what the test itself put in.

CORPUS_HISTORY_STEPS sets how many steps are taken in all. Every 40 start a new project.
"""

import hashlib
import os
import shutil
from collections import defaultdict
from random import Random

import duckdb
import pyarrow.parquet as pq
import pytest
from project import Project
from standin import prose, reword

from corpus.errors import InputError

STEPS = 40
PROJECTS = int(os.environ.get("CORPUS_HISTORY_STEPS", 80)) // STEPS
DATELINE = "LONDON (Agency) - "
ENGINE = """
from pathlib import Path
from standin import Instant

class Killable(Instant):
    def generate(self, requests):
        fuse = Path(self.model.options["log"]).with_name("fuse")
        if fuse.exists():
            fuse.write_text(str(left := int(fuse.read_text()) - 1))
            if left < 0:
                fuse.unlink()
                raise KeyboardInterrupt
        return super().generate(requests)
"""


class History:
    def __init__(self, folder, seed):
        self.random = Random(seed)
        self.project = Project(folder).four_classes(capacity=4)
        (folder / "killable.py").write_text(ENGINE)
        self.project.recipe["models"][0]["engine"] = "killable.py:Killable"
        self.sources = []
        self.names = iter(range(10**6))
        self.held_out = []
        #: The oracle's memory. Texts of one `kin` are copies of one another.
        self.kin_of = {}
        self.frozen_splits = {}
        self.release_hashes = {}
        self.requested = set()
        self.drafts = {}
        self.may_pay = True
        self.add_source()

    def name(self, stem):
        return f"{stem}{next(self.names)}"

    def new_row(self):
        kin = self.name("kin")
        text = prose(f"{kin} {self.random.random()}", 60)
        if self.kin_of and self.random.random() < 0.25:
            text, kin = self.random.choice(sorted(self.kin_of.items()))
            if self.random.random() < 0.6:
                text = reword(text, self.random.random(), 0.03)
        self.kin_of.setdefault(text, kin)
        author = self.random.choice([None] * 8 + list("abc"))
        dateline = DATELINE * (self.random.random() < 0.2)
        return {
            "id": self.name("row"),
            "text": dateline + text,
            "topic": f"topic {kin[3:]}",
            "author": author,
        }

    def any_row(self):
        return self.random.choice(self.random.choice(self.sources)["rows"])

    # What a curator does. Those that leave `may_pay` alone must cost nothing.

    def add_source(self):
        self.sources.append({"name": self.name("source"), "rows": [self.new_row() for _ in range(8)]})
        self.may_pay = True

    def grow(self):
        self.random.choice(self.sources)["rows"] += [self.new_row() for _ in range(3)]
        self.may_pay = True

    def remove_row(self):
        rows = self.random.choice(self.sources)["rows"]
        if len(rows) > 3:
            rows.pop(self.random.randrange(len(rows)))
            self.may_pay = True

    def remove_source(self):
        if len(self.sources) > 2:
            self.sources.pop(self.random.randrange(1, len(self.sources)))
            self.may_pay = True

    def correct_text(self):
        row = self.any_row()
        row["text"] = self.new_row()["text"]
        self.may_pay = True

    def correct_author(self):
        self.any_row()["author"] = self.random.choice([None, *"abc"])
        self.may_pay = True

    def correct_class(self):
        self.any_row().update(provenance="raw_ai", generator="gpt-4")
        self.may_pay = True

    def correct_family(self):
        self.random.choice(self.sources)["family"] = self.random.choice(["red", "blue"])
        self.may_pay = True

    def correct_strip(self):
        self.random.choice(self.sources)["strip"] = [r"^LONDON \(Agency\) - "]
        self.may_pay = True

    def hold_out(self):
        self.held_out = self.random.choice([[], ["red"]])
        self.may_pay = True

    def correct_license(self):
        self.random.choice(self.sources)["license"] = self.random.choice(["MIT", "CC-BY-NC-4.0"])

    def rename_source(self):
        source = self.random.choice(self.sources)
        source["name"] = self.name("source")

    def rename_steps(self):
        recipe = self.project.recipe
        recipe["models"][0]["name"] = self.name("model")
        for step in recipe["generators"] + recipe["rewriters"]:
            step["model"] = recipe["models"][0]["name"]
        self.random.choice(recipe["generators"] + recipe["rewriters"])["name"] = self.name("step")

    def renumber(self):
        rows = self.random.choice(self.sources)["rows"]
        self.random.shuffle(rows)
        for number, row in enumerate(rows):
            row["id"] = str(number)

    def lose_a_file(self):
        """Either file restores the other, once a build has ended."""
        if self.build():
            (self.project.folder / self.random.choice(["catalog.duckdb", "catalog.journal"])).unlink()
            self.build()

    def kill(self):
        fuse = self.project.folder / "fuse"
        fuse.write_text(str(self.random.randrange(3)))
        try:
            self.build()
        except KeyboardInterrupt:
            self.count_requests()
        fuse.unlink(missing_ok=True)

    def build(self):
        """Returns whether it went through. A refusal has to be for a reason that the oracle can see."""
        self.save(self.project)
        try:
            summary = self.project.build(replace_paid=self.may_pay)
        except InputError as error:
            assert self.held_out and "hold_out" in str(error)
            self.held_out = []
            self.may_pay = True
            return False
        self.count_requests()
        assert self.may_pay or summary.requests == 0
        self.may_pay = False
        with duckdb.connect(self.project.folder / "catalog.duckdb", read_only=True) as catalog:
            self.check(catalog.sql("FROM texts").to_arrow_table().to_pylist())
            self.check_accounts(catalog)
        return True

    def freeze(self):
        if not self.build():
            return
        release = self.project.freeze(self.name("v"))
        files = [release.path / f"{split}.parquet" for split in ("train", "dev", "calibration", "test")]
        rows = [row for file in files for row in pq.read_table(file).to_pylist()]
        self.check(rows)
        self.frozen_splits |= {self.kin(row): row["split"] for row in rows}
        self.release_hashes |= {file: hashlib.sha256(file.read_bytes()).digest() for file in files}

    def build_a_shuffled_copy(self):
        """Invariant 6, from the journal and the releases alone."""
        if not self.build():
            return
        twin = Project(self.project.folder.with_name(self.name("twin")))
        shutil.copytree(self.project.folder, twin.folder, dirs_exist_ok=True)
        (twin.folder / "catalog.duckdb").unlink()
        twin.recipe = dict(self.project.recipe)
        self.save(twin, shuffled=True)
        assert twin.build().requests == 0
        assert twin.splits() == self.project.splits()
        shutil.rmtree(twin.folder)

    def save(self, project, shuffled=False):
        project.recipe["sources"] = []
        for source in self.sources:
            rows = self.random.sample(source["rows"], len(source["rows"])) if shuffled else source["rows"]
            project.source(**source | {"rows": rows})
        families = {source.get("family") for source in self.sources}
        project.hold_out(sources=[family for family in self.held_out if family in families])

    # The oracle.

    def kin(self, row):
        return self.kin_of.get(row["text"].removeprefix(DATELINE), row["text"])

    def count_requests(self):
        made = [line.split()[1] for line in self.project.calls() if not line.startswith("load")]
        assert self.requested.isdisjoint(made) and len(set(made)) == len(made)
        self.requested.update(made)

    def check(self, rows):
        sources = {source["name"]: source for source in self.sources}
        by_id = {row["id"]: row for row in rows}
        assert len(by_id) == len(rows)
        splits = defaultdict(set)
        for row in rows:
            source = sources[row["source"]]
            family = source.get("family", source["name"])
            assert (row["source_family"], row["license"]) == (family, source.get("license"))
            assert row["split"] == "test" or family not in self.held_out
            assert row["split"] == self.frozen_splits.get(self.kin(row), row["split"])
            assert row["text_sha256"] == hashlib.sha256(row["text"].encode()).hexdigest()
            assert row["parent_id"] is None or by_id[row["parent_id"]]["group_id"] == row["group_id"]
            links = [self.kin(row), row["group_id"]]
            if row["generated_at"] is None:
                (given,) = (given for given in source["rows"] if given["id"] == row["source_id"])
                text = given["text"].removeprefix(DATELINE) if "strip" in source else given["text"]
                assert (row["text"], row["provenance"]) == (text, given.get("provenance", "human"))
                if given["author"]:
                    links.append((family, given["author"]))
            for link in links:
                splits[link].add(row["split"])
        assert all(len(found) == 1 for found in splits.values())
        assert all(
            hashlib.sha256(file.read_bytes()).digest() == was for file, was in self.release_hashes.items()
        )

        humans = {row["group_id"]: row for row in rows if row["provenance"] == "human"}
        drafted = defaultdict(set)
        for row in rows:
            if row["generated_at"] and row["provenance"] == "raw_ai":
                human = humans[row["group_id"]]
                drafted[human["text"], human["topic"]].add(row["text"])
        for original, texts in drafted.items():
            assert self.drafts.setdefault(original, texts) & texts, "an original was drafted twice"

    def check_accounts(self, catalog):
        read = "SELECT source, source_id FROM texts UNION SELECT source, source_id FROM rejections"
        given = {(source["name"], row["id"]) for source in self.sources for row in source["rows"]}
        assert given <= set(catalog.sql(read).fetchall())
        used = (
            "SELECT id FROM requests WHERE text_id NOT NULL UNION SELECT unnest(request_ids) FROM rejections"
        )
        assert {request for (request,) in catalog.sql(used).fetchall()} == self.requested


WEIGHTS = {
    "grow": 6,
    "build": 4,
    "rename_source": 4,
    "rename_steps": 4,
    "renumber": 4,
    "correct_author": 4,
    "correct_family": 4,
    "remove_row": 4,
    "freeze": 4,
    "correct_license": 3,
    "kill": 2,
    "add_source": 2,
    "remove_source": 2,
    "correct_text": 2,
    "correct_class": 2,
    "correct_strip": 2,
    "hold_out": 2,
    "lose_a_file": 1,
    "build_a_shuffled_copy": 1,
}


@pytest.mark.parametrize("seed", range(PROJECTS))
def test_the_invariants_hold_through_any_history_and_nothing_is_requested_twice(tmp_path, monkeypatch, seed):
    # The shortcut probe would take most of the time, and is no part of any invariant.
    monkeypatch.setattr("corpus.audit.probe._LEAST_CLUSTERS", 10**6)
    history = History(tmp_path / "project", seed)
    for step in history.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        print(step)
        getattr(history, step)()
    shutil.rmtree(history.project.folder)
