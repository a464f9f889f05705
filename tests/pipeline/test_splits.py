from collections import Counter

import pytest
from standin import prose, reword

from corpus.errors import InputError


def by_source_id(project, column="split"):
    return dict(project.sql(f"SELECT source_id, {column} FROM texts WHERE generated_at IS NULL"))


def test_each_source_gets_its_shares(project):
    authors = [{"id": str(n), "author": f"a{n % 170}", "text": prose(n)} for n in range(400)]
    project.source("news", 300).source("blogs", authors).source(
        "fp", 100, shares={"calibration": 0.5, "test": 0.5}
    )
    assert project.build().uneven_strata == []
    sizes = Counter(project.sql("SELECT source, split FROM texts"))
    assert [sizes["news", split] for split in ("train", "dev", "calibration", "test")] == [180, 30, 45, 45]
    assert abs(sizes["blogs", "train"] - 240) <= 8 and sizes["fp", "calibration"] == sizes["fp", "test"] == 50


def test_a_stratum_that_one_cluster_unbalances_is_listed(project):
    rows = [{"id": str(n), "author": "prolific" if n < 45 else None, "text": prose(n)} for n in range(50)]
    (uneven,) = project.source("blog", rows).build().uneven_strata
    assert uneven["source"] == "blog" and uneven["cause"].startswith('one cluster holds 90%, as "prolific"')


def test_texts_authors_and_documents_link_and_authors_only_within_a_source(project):
    long = prose("long", 300)
    one = [{"id": "long", "text": long}, {"id": "a1", "author": "kim", "text": prose(1)}]
    one += [{"id": "a2", "author": "kim", "document": "d", "text": prose(2)}]
    two = [{"id": "excerpt", "text": long[400:1000]}, {"id": "near", "text": reword(long, 0, 0.08)}]
    two += [
        {"id": "doc", "document": "d", "text": prose(3)},
        {"id": "other-kim", "author": "kim", "text": prose(4)},
    ]
    project.source("one", one).source("two", two).build()
    cluster = by_source_id(project, "cluster_id")
    assert cluster["long"] == cluster["excerpt"] == cluster["near"] != cluster["a1"]
    assert cluster["a1"] == cluster["a2"] == cluster["doc"] != cluster["other-kim"]
    assert project.column("SELECT max(containment) FROM near_duplicates") == [1]


def test_a_copy_hands_its_links_and_children_to_the_survivor(project):
    text = prose("shared")
    for name in ("one", "two"):
        edit = {
            "id": f"{name}-edit",
            "parent": name,
            "provenance": "ai_edited_human",
            "text": reword(text, name, 0.3),
        }
        sibling = {"id": f"{name}-sibling", "author": "x", "text": prose(name)}
        project.source(
            name,
            [{"id": name, "author": "x", "text": f"<p>{text}</p>" if name == "one" else text}, edit, sibling],
        )
    project.build()
    (survivor,) = project.column("SELECT duplicate_of FROM rejections")
    assert project.sql(
        "SELECT parent_id, count(DISTINCT group_id), count(*) FROM texts WHERE parent_id NOT NULL GROUP BY 1"
    ) == [(survivor, 1, 2)]
    assert project.column("SELECT count(DISTINCT cluster_id) FROM texts") == [1]
    assert project.violations() == []


def test_copies_that_disagree_on_origin_all_go(project):
    rows = [
        {"id": "h", "text": prose(1)},
        {"id": "m", "provenance": "raw_ai", "text": prose(1)},
        {"id": "ok", "text": prose(2)},
    ]
    project.source("mixed", rows).build()
    assert project.reasons() == {"h": "conflicting_copies", "m": "conflicting_copies"}


def test_held_out_families_are_in_test_only_and_name_the_tracks(project):
    project.source("news").source("essays", 6).four_classes().model("beta").generator("beta")
    project.rewriter("style", "alpha", applies_to=["raw_ai"]).rewriter(
        "simplify", "beta", applies_to=["human"]
    )
    project.hold_out(sources=["essays"], generators=["beta"], rewriters=["style"]).build()
    held = "source = 'essays' OR 'beta' IN (generator_family, rewriter_model_family) OR rewriter_family = 'style'"
    assert project.column(f"SELECT DISTINCT split FROM texts WHERE {held}") == ["test"]
    tracks = {
        row[:3]: row[3]
        for row in project.sql(
            "SELECT source, generator_family, method, track FROM texts WHERE split = 'test'"
        )
    }
    assert tracks["news", "alpha", "paraphrase"] == tracks["news", None, None] == "seen"
    assert tracks["news", "beta", "paraphrase"] == "unseen_generator"
    assert tracks["news", "alpha", "style"] == tracks["news", None, "simplify"] == "unseen_rewriter"
    assert tracks["essays", "beta", "style"] == "unseen_source+unseen_generator+unseen_rewriter"
    assert project.column("SELECT DISTINCT track FROM texts WHERE split <> 'test'") == [None]


def test_a_copy_in_a_held_out_source_takes_its_survivor_to_test(project):
    project.source("news").source("essays", [{"id": f"c{n}", "text": prose(f"news{n}")} for n in range(8)])
    project.hold_out(sources=["essays"]).build()
    assert project.column(
        "SELECT DISTINCT split FROM texts WHERE id IN (SELECT duplicate_of FROM rejections)"
    ) == ["test"]


def test_imported_rows_of_a_held_out_model_are_rejected_outside_test(project):
    rows = []
    for n in range(20):
        draft = {
            "id": f"d{n}",
            "group": n,
            "provenance": "raw_ai",
            "generator": "claude-3-opus",
            "text": prose(f"d{n}"),
        }
        edit = {
            "id": f"e{n}",
            "group": n,
            "parent": f"d{n}",
            "provenance": "rewritten_ai",
            "text": prose(f"e{n}"),
        }
        rows += [{"id": f"h{n}", "group": n, "text": prose(n)}, draft, edit]
    project.source("set", rows).build()
    before = project.splits()
    project.hold_out(generators=["claude"]).build()
    assert project.splits().items() < before.items()
    assert project.sql("SELECT split, count(*) FROM texts WHERE provenance <> 'human' GROUP BY 1") == [
        ("test", 6)
    ]
    assert Counter(project.reasons().values()) == {"held_out": 34}
    assert project.column("SELECT DISTINCT track FROM texts WHERE provenance = 'rewritten_ai'") == ["unknown"]


def test_a_generated_row_that_matches_another_split_is_rejected(project):
    (project.folder / "leaky.py").write_text(
        f"def pad(text, random):\n    return text[:200] + ' ' + {prose('news0', 80)!r}\n"
    )
    project.source("news", 20).build()
    before = by_source_id(project)
    project.rewriter("leaky.py:pad", name="pad").build()
    assert by_source_id(project) == before
    assert project.column("SELECT DISTINCT split FROM texts WHERE rewriter = 'pad'") in (
        [before["news0"]],
        [],
    )
    assert "leak" in project.reasons().values()
    assert project.violations() == []


def test_changing_a_holdout_before_a_freeze_reassigns_and_keeps_replies(project):
    project.source("news", 20).source("essays", 20).four_classes().hold_out(sources=["essays"]).build()
    project.calls()
    project.hold_out(sources=["news"]).build()
    assert project.column("SELECT DISTINCT source FROM texts WHERE split = 'train'") == ["essays"]
    assert (
        len(
            project.column(
                "SELECT DISTINCT group_id FROM requests WHERE id IN "
                + str([c.split()[1] for c in project.calls()])
            )
        )
        == 3
    )
    assert project.violations() == []
    assert project.hold_out(sources=["essays"]).build().requests == 0


def test_a_holdout_that_would_expose_frozen_rows_is_refused(project):
    project.source("news").source("essays").build()
    project.freeze()
    before = project.splits()
    with pytest.raises(InputError, match="34 frozen rows outside test"):
        project.hold_out(sources=["essays"]).build()
    assert project.splits() == before


def test_newcomers_that_would_join_frozen_splits_are_rejected_in_id_order(project):
    project.source("news").build()
    project.freeze()
    ((train,), (test,)) = (
        project.column(f"SELECT text FROM texts WHERE split = '{s}' LIMIT 1") for s in ("train", "test")
    )
    rows = [{"id": "both", "text": f"{train} {test}"}]
    rows += [
        {"id": name, "author": "kim", "text": reword(text, 1, 0.05)}
        for name, text in (("a", train), ("b", test))
    ]
    project.source("new", rows).build()
    assert set(project.reasons().values()) == {"joins_frozen_splits"} and len(project.reasons()) == 2
    (kept,) = project.column("SELECT id FROM texts WHERE source = 'new'")
    assert kept < project.column("SELECT id FROM rejections WHERE source_id <> 'both'")[0]
    assert project.violations() == []


def test_a_changed_source_is_followed_and_its_frozen_rows_still_guard_their_split(project):
    project.source("news", 20).four_classes().build()
    release, split = project.freeze(), by_source_id(project)
    changed, vanished = [name for name in sorted(split) if split[name] == "test"][:2]
    rows = [
        {"id": name, "topic": "t", "text": prose("new" if name == changed else name)}
        for name in split
        if name != vanished
    ]
    project.source("news", rows).source("late", [{"id": "twin", "text": reword(prose(vanished), 0, 0.05)}])
    project.build(replace_paid=True)
    assert project.column(f"SELECT count(*) FROM texts WHERE source_id = '{vanished}'") == [0]
    assert project.sql(f"SELECT count(*), any_value(split) FROM texts WHERE source_id = '{changed}'") == [
        (4, "test")
    ]
    assert by_source_id(project)["twin"] == "test"
    assert (
        project.violations() == project.violations(release) == project.violations(project.freeze("v2")) == []
    )


def test_frozen_generated_rows_outlive_their_generator(project):
    project.source("news", 10).four_classes().build()
    project.freeze()
    before = project.splits()
    project.recipe |= {"generators": [], "rewriters": []}
    project.build()
    assert project.splits() == before and project.violations() == []


def test_excluded_texts_stay_out_and_the_manifest_says_what_was_checked(project):
    (project.folder / "bench.csv").write_text(f"id,text\nb1,{prose('news3')[:350]}\nb2,{prose('other')}\n")
    project.recipe["exclude"] = ["bench.csv"]
    project.source("news", 10).build()
    assert project.sql("SELECT source_id, reason, detail, duplicate_of FROM rejections") == [
        ("news3", "excluded", "bench.csv", "b1")
    ]
    record = project.freeze().manifest["excluded"]["bench.csv"]
    assert (record["texts"], record["matched"]) == (2, 1)


def test_a_benchmark_is_kept_whole_and_as_received(project):
    texts = ["Sure! Here is the essay:\n\n**Short**", "same", "same", prose("news1")]
    rows = [{"id": f"b{n}", "text": text} for n, text in enumerate(texts)]
    project.source("news").source("official", rows, role="benchmark").four_classes().build()
    found = project.sql("SELECT source_id, text, split FROM texts WHERE source = 'official' ORDER BY 1")
    assert found == [(row["id"], row["text"], "test") for row in rows]
    assert by_source_id(project)["news1"] == "test"
    assert project.violations(project.freeze()) == []
