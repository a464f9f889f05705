"""Each command for a curator opens with its verdict, and treats a plain import as normal."""

from standin import prose


def first_line(result):
    return result[1].splitlines()[0]


def test_the_verdict_comes_before_any_table(project, cli):
    project.source("news", 12).save()
    assert first_line(cli("build")) == "The corpus has 12 texts in 12 groups."
    assert first_line(cli("freeze", "v1")).startswith("Froze ")
    assert first_line(cli("verify", "v1")) == "v1 passes every check that its 12 rows allow."
    project.source("more", 3).build()
    project.freeze("v2")
    assert (
        first_line(cli("diff")) == "v1 to v2: 3 added, 0 removed, 12 in both. No frozen row moved or changed."
    )
    assert first_line(cli("overlap", "news.jsonl", "more.jsonl")) == "No overlap."
    assert first_line(cli("overlap", "more.jsonl", "releases/v2")) == "3 matching pairs."

    damaged = project.folder / "releases/v1/README.md"
    damaged.chmod(0o644)
    damaged.write_text("Edited.")
    assert first_line(cli("verify", "v1")).startswith("v1 FAILS: 1 fault")


def test_an_import_whose_groups_differ_is_not_scolded(project, cli):
    rows = [{"id": f"h{n}", "text": prose(n)} for n in range(8)]
    rows += [{"id": f"d{n}", "group": f"h{n}", "provenance": "raw_ai", "text": prose(30 + n)} for n in (1, 2)]
    rows += [
        {"id": "e1", "parent": "h1", "provenance": "ai_edited_human", "text": prose(20)},
        {"id": "stub", "text": "Too short."},
    ]
    project.source("imported", rows, shares={"train": 1}).save()
    built = cli("build")[1]
    assert "too_short" in built and "planned" not in built

    code, short, _ = cli("audit")
    assert code == 0 and short.startswith("The audit passes")
    assert "incomplete" not in short and "not accepted" not in short and "By split" not in short
    assert "1 of 8 groups" in short and "normal for imported data" in short
    assert "By split" in cli("audit", "--full")[1]
