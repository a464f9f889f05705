import json

from standin import prose

from corpus.releases.auditing import audit
from corpus.reports.curator import write_report


def test_layout_fails_the_probe_on_raw_text_and_passes_in_canonical_form(project, cli):
    rows = [{"id": f"h{n}", "group": n, "text": prose(n)} for n in range(120)]
    rows += [
        {"id": f"m{n}", "group": n, "provenance": "raw_ai", "text": prose(f"m{n}").replace(". ", ".\n\n")}
        for n in range(120)
    ]
    project.source("set", rows).build()
    code, out, _ = cli("audit", "--raw", "--json")
    (by_source,) = json.loads(out)["shortcuts"]["by_source"]
    assert code == 1 and by_source["auroc"] == 1
    assert {entry["feature"] for entry in by_source["features"]} >= {"line_breaks", "blank_lines"}
    code, out, _ = cli("audit")
    assert code == 0 and "Leaks: none" in out and out.startswith("The audit passes")


def test_outfox_gives_itself_away_as_it_arrived(project, data):
    project.recipe["sources"] = [
        {"name": "outfox", "path": str(data / "en/matched/outfox.jsonl.gz"), "limit": 200}
    ]
    project.build()
    assert audit(raw=True)["shortcuts"]["probe"]["auroc"] > 0.9


def test_split_sara_am_is_found_as_it_arrived_and_not_after(project, data):
    project.recipe["sources"] = [{"name": "thai", "path": str(data / "th/matched/wangchanglm.jsonl.gz")}]
    project.build()
    (mark,) = (mark for mark in audit()["shortcuts"]["marks"] if mark["mark"] == "split_sara_am")
    assert mark["raw_text"] > 20 and mark["text"] == 0


def test_a_template_opening_is_listed_and_strip_mends_it(project, data):
    project.recipe["sources"] = [
        {"name": "reviews", "path": str(data / "en/human/elife_reviews.jsonl.gz"), "limit": 100}
    ]
    project.build()
    assert audit()["shortcuts"]["openings"][0]["opening"].startswith("Thank you for")
    project.recipe["sources"][0]["strip"] = [r"(?m)^Thank you for .*\n"]
    project.build()
    assert not any(entry["opening"].startswith("Thank") for entry in audit()["shortcuts"]["openings"])


def test_humans_with_no_draft_are_probed_too_and_do_not_count_as_complete(project, cli):
    stamped = [{"text": f"{prose(n)} (2004)"} for n in range(200)]
    project.source("matched", 60).source("stamped", stamped, generate=False)
    project.model("alpha", refuse="topic 1$").generator("alpha").build()
    found = audit()
    unmatched = found["shortcuts"]["unmatched"]
    assert found["shortcuts"]["passed"] and unmatched["humans"] >= 115 and unmatched["probe"]["low"] > 0.75
    assert found["groups"]["matched"] == 51
    assert "humans in train have no draft" in cli("audit")[1]
    assert "see the notes on leaks and lineage, shortcuts" in write_report().read_text(encoding="utf-8")
