import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import chat_services as services
import pytest
from chat_services import PRICE, connect, drafts, error, stored_dollars
from standin import prose

from corpus.errors import EngineError, InputError
from corpus.generators.engines.budget import BudgetError
from corpus.generators.engines.prices import price_of
from corpus.recipe import Model

BATCHED = {"batch": True, "options": {"poll_seconds": 0.01}}


def killed_build(project, arm):
    """Run a build in a process of its own. `arm` is given the function that kills it."""
    build = subprocess.Popen([sys.executable, "-m", "corpus.cli", "build"], cwd=project.save().folder)
    arm(lambda: os.kill(build.pid, signal.SIGKILL))
    assert build.wait(120) == -signal.SIGKILL


def test_prices_come_from_the_recipe_or_else_from_the_table():
    def price(model, url, **more):
        return price_of(Model(name="m", model=model, url=url, **more))

    listed = price("gpt-4o-2024-08-06", "https://api.openai.com/v1")
    assert (listed.input, listed.output, listed.cached_input) == (2.5, 10, 1.25)
    assert listed.of(1_000_000, 100_000, cached_tokens=400_000) == pytest.approx(3)
    assert price("gpt-4o-2024-08-06", "http://127.0.0.1:4000/v1") == listed
    assert price("gpt-4o-2024-08-06", "https://api.openai.com/v1", price=PRICE).output == 8
    assert price("mistral-small", "http://127.0.0.1:8000/v1") is None


def test_a_budget_needs_a_price(project, serve):
    connect(project, serve()).recipe["budget"] = 1
    del project.recipe["models"][0]["price"]
    with pytest.raises(InputError, match="price = "):
        project.build()


@pytest.mark.parametrize("settings", [{"concurrency": 64}, BATCHED])
def test_the_bill_never_passes_the_budget_and_a_higher_one_resumes(project, serve, settings):
    service = serve(services.OpenAIReasoning)
    connect(project, service, 40, **settings)
    for budget in (0, 0.04, 0.08):
        project.recipe["budget"] = budget
        with pytest.raises(BudgetError, match="Raise budget"):
            project.build()
        assert budget - 0.025 < service.bill <= budget
    project.recipe["budget"] = 1
    project.build()
    assert drafts(project) == 40
    assert stored_dollars(project) == pytest.approx(service.bill)


def test_requests_in_flight_at_a_kill_count_against_the_budget(project, serve):
    service = serve()
    connect(project, service, 60, concurrency=16).recipe["budget"] = 0.05

    def arm(kill):
        service.interfere = lambda n, prompt: kill() if n == 14 else None

    killed_build(project, arm)
    with pytest.raises(BudgetError, match="gave no reply"):
        project.build()
    assert stored_dollars(project) < service.bill <= 0.05


def test_a_priced_engine_of_ones_own_keeps_to_the_budget(project):
    project.source("news", 40).model("alpha").generator("alpha").recipe["budget"] = 0.02
    project.recipe["models"][0]["price"] = PRICE
    with pytest.raises(BudgetError):
        project.build()
    assert 0.01 < stored_dollars(project) <= 0.02


def test_the_estimate_after_a_pilot_is_within_15_percent_of_the_bill(project, serve):
    service = serve(services.OpenAIReasoning)
    rows = [{"text": prose(n, 80 + n % 7 * 30)} for n in range(80)]
    connect(project, service, rows[:16]).rewriter("polish", "remote", applies_to=["human"]).build()
    pilot = service.bill
    (model,) = project.source("news", rows).build(dry_run=True).models
    assert project.build().dollars == pytest.approx(service.bill - pilot)
    assert model["learnt"] and model["hours"] > 0
    assert model["dollars"] == pytest.approx(service.bill - pilot, rel=0.15)


def test_the_dry_run_leads_with_the_price_and_shows_prompts(project, serve, cli):
    service = serve()
    connect(project, service, requests_per_minute=1)
    code, out, _ = cli("build", "--dry-run")
    assert code == 0 and service.authorizations == set()
    assert out.startswith("A build would make about 12 requests")
    assert "for $0.0" in out and "in 12 minutes" in out
    assert "A prompt of remote-draft" in out and "topic " in out


def test_a_plain_import_is_not_called_incomplete_and_its_late_humans_are_named(project, cli):
    rows = [{"text": prose(n), "provenance": "raw_ai" if n % 2 else "human"} for n in range(20)]
    project.source("mixed", [row | {"date": "2024-05-01"} for row in rows]).save()
    code, out, _ = cli("build")
    assert code == 0 and out.startswith("The corpus has 20 texts") and "incomplete" not in out
    assert '10 of 10 in "mixed"' in out


def test_batches_cost_half_and_come_back_in_any_order(project, serve):
    service = serve(services.OpenAIReasoning)
    rows = [
        {"id": f"n{n}", "topic": "FORBIDDEN" if n == 3 else f"topic {n}", "text": prose(n)} for n in range(30)
    ]
    connect(project, service, rows, **BATCHED).build()
    assert drafts(project) == 29
    assert stored_dollars(project) == pytest.approx(service.bill)
    (full_price,) = project.column(
        "SELECT sum(prompt_tokens * 2 + completion_tokens * 8) / 1e6 FROM requests"
    )
    assert service.bill / full_price == pytest.approx(0.52, abs=0.03)


def test_a_batch_that_was_created_as_the_build_was_killed_is_not_sent_again(project, serve):
    service = serve()
    connect(project, service, 40, **BATCHED)

    def arm(kill):
        service.on_batch = lambda batch: kill() if batch["id"] == "b1" else None

    killed_build(project, arm)
    project.build()
    assert drafts(project) == 40
    assert stored_dollars(project) == pytest.approx(service.bill)


def test_a_batch_is_collected_although_the_recipe_no_longer_asks_for_batches(project, serve):
    service = serve()
    route = service.route
    service.route = lambda method, path, content: (
        error(401, "The key has expired") if "/batches/" in path else route(method, path, content)
    )
    with pytest.raises(EngineError, match="The batch goes on"):
        connect(project, service, 6, **BATCHED).build()
    service.route = route
    project.recipe["models"][0]["batch"] = False
    project.build()
    assert (drafts(project), len(service.batches)) == (6, 1)
    assert stored_dollars(project) == pytest.approx(service.bill)


@pytest.mark.parametrize(
    "mishap",
    [
        lambda batch: error(504, "Gateway timeout"),
        lambda batch: batch.update(status="expired", runs=3),
        lambda batch: batch.update(
            status="failed", runs=0, errors={"data": [{"code": "token_limit_exceeded"}]}
        ),
    ],
)
def test_a_batch_that_goes_wrong_loses_nothing_and_repeats_nothing(project, serve, mishap):
    service = serve()
    service.on_batch = lambda batch: mishap(batch) if batch["id"] == "b0" else None
    connect(project, service, **BATCHED).build()
    assert drafts(project) == 12
    assert stored_dollars(project) == pytest.approx(service.bill)


def test_a_cancelled_batch_stops_the_build_and_keeps_what_it_ran(project, serve):
    service = serve()
    service.on_batch = lambda batch: batch.update(status="cancelled", runs=3) if batch["id"] == "b0" else None
    with pytest.raises(EngineError, match="was cancelled"):
        connect(project, service, **BATCHED).build()
    assert project.column("SELECT count(*) FROM requests") == [4]
    project.build()
    assert drafts(project) == 12
    assert stored_dollars(project) == pytest.approx(service.bill)


def test_the_walk_through_of_the_docs_works(project, serve, cli, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/services.md").read_text(encoding="utf-8")
    recipe, query = (re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("toml", "sql"))
    service = serve(services.OpenAIReasoning)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    project.source("news", 6)
    (project.folder / "corpus.toml").write_text(recipe.replace("https://api.openai.com/v1", service.url))
    code, out, _ = cli("build")
    ((_, requests, reasoning, dollars),) = project.sql(query)
    assert code == 0 and f"made {requests} requests" in out and f"for ${dollars:.4f}" in out
    assert reasoning > 0
