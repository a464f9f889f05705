"""Invariants 1, 2, 5 and 6 over random lineages and build orders."""

from random import Random

import pytest
from project import Project
from standin import prose, reword


def random_rows(random, name, pool):
    """Groups with random lineage, whose texts often copy, edit or join earlier ones."""

    def text():
        roll, new = random.random(), prose(random.random(), 60)
        if pool and roll < 0.25:
            old = random.choice(pool)
            new = (
                old
                if roll < 0.08
                else reword(old, roll, 0.05)
                if roll < 0.18
                else f"{old} {random.choice(pool)}"
            )
        pool.append(new)
        return new

    rows = []
    for group in range(25):
        shared = {"group": group, "topic": "t", "author": random.choice([None] * 20 + list("abc"))}
        members = [{"provenance": "human", "document": random.choice([None] * 20 + list("xyz"))}]
        members += [
            {"provenance": "raw_ai", "generator": random.choice(["gpt-4", "claude-3"])}
        ] * random.randrange(2)
        members = [
            shared | member | {"id": f"{name}{group}.{n}", "text": text()} for n, member in enumerate(members)
        ]
        for n in range(random.randrange(3)):
            parent = random.choice(members)
            provenance = "rewritten_ai" if parent["provenance"].endswith("_ai") else "ai_edited_human"
            child = {
                "id": f"{name}{group}.c{n}",
                "parent": parent["id"],
                "provenance": provenance,
                "text": text(),
            }
            members.append(shared | child | {"rewriter": random.choice(["dipper", "claude-3", "quillbot"])})
        rows += members
    return rows


def assert_nothing_leaks(project):
    """Independent of `verify`: shared sentences stand for similarity."""
    for key in ("group_id", "source || author", "document", "text"):
        assert (
            project.sql(
                f"SELECT {key} AS k FROM texts WHERE k NOT NULL GROUP BY k HAVING count(DISTINCT split) > 1"
            )
            == []
        )
    assert project.sql("FROM texts a JOIN texts b ON contains(a.text, b.text) AND a.split <> b.split") == []
    exposed = """WITH RECURSIVE held AS (
        SELECT id, split FROM texts
        WHERE 'claude' IN (generator_family, rewriter_model_family) OR rewriter = 'dipper' OR source = 'c'
        UNION SELECT t.id, t.split FROM texts t JOIN held h ON t.parent_id = h.id) FROM held WHERE split <> 'test'"""
    assert project.sql(exposed) == []
    assert project.violations() == []


@pytest.mark.parametrize("seed", range(5))
def test_invariants_hold_through_growth_in_any_row_order(tmp_path, seed):
    random, pool = Random(seed), []
    sources = [(name, random_rows(random, name, pool)) for name in "abc"]
    freezes = [random.random() < 0.7 for _ in sources]
    states = []
    for twin in ("ordered", "shuffled"):
        project = Project(tmp_path / twin).model("alpha").generator("alpha")
        frozen = set()
        for (name, rows), freeze in zip(sources, freezes, strict=True):
            project.source(name, rows if twin == "ordered" else random.sample(rows, len(rows)))
            if twin == "shuffled":
                random.shuffle(project.recipe["sources"])
            project.hold_out(
                sources=["c"] * (name == "c"), generators=["claude"], rewriters=["dipper"]
            ).build()
            state = set(project.sql("SELECT id, split, text, parent_id, group_id, provenance FROM texts"))
            assert frozen <= state
            if twin == "ordered":
                assert_nothing_leaks(project)
            if freeze:
                project.freeze(name)
                frozen = state
        states.append(state)
    assert states[0] == states[1]
