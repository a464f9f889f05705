from standin import prose

from corpus.plan import scheduler
from corpus.rewriters import model_rewriters


def test_drafts_and_their_retries_go_before_waiting_rewrites(project):
    project.source("news", 60).four_classes(capacity=1, refuse=r"topic \d*7\b")
    for rewriter in project.recipe["rewriters"]:
        rewriter["scope"] = "sentences"
    project.build()
    prompts = dict(project.sql("SELECT id, NOT contains(prompt, chr(10)) FROM requests"))
    is_draft = [prompts[line.split()[1]] for line in project.calls()[1:]]
    assert sum(is_draft) > project.column("SELECT count(*) FROM texts WHERE provenance = 'raw_ai'")[0]
    # The engine is refilled before a reply is gated, so a rewrite may slip in while a retry is not yet known.
    last = max(place for place, draft in enumerate(is_draft) if draft)
    assert last + 1 - sum(is_draft) < 10 < is_draft.count(False) / 10


def test_rewrites_start_only_as_the_engine_needs_them(project, monkeypatch):
    calls_before_start = []
    editable_text = model_rewriters.SentenceEdits
    log = project.folder / "calls.log"

    def start(*arguments):
        calls_before_start.append(len(log.read_text().splitlines()) if log.exists() else 0)
        return editable_text(*arguments)

    monkeypatch.setattr(model_rewriters, "SentenceEdits", start)
    monkeypatch.setattr(scheduler, "_READY", 8)
    project.source("news", 60).model("alpha", capacity=4)
    project.rewriter("polish", "alpha", scope="sentences").build()
    assert calls_before_start.count(0) == 1 and max(calls_before_start) > 60


def test_a_text_with_nothing_to_edit_loads_no_model(project):
    rows = [
        {"text": " ".join(f"The {word} was." for word in prose(n).split()[1::2] if word.isalpha())}
        for n in range(6)
    ]
    project.source("terse", rows).model("alpha").rewriter("polish", "alpha", scope="sentences").build()
    assert project.calls() == []
    assert set(project.column("SELECT reason FROM rejections WHERE rewriter = 'polish'")) == {"unchanged"}
