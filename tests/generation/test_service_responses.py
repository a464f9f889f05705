"""What each kind of response costs, on the engine alone."""

import time
from contextlib import closing

import chat_services as services
import pytest
from chat_services import PRICE, error

from corpus.catalog.journal import Journal
from corpus.errors import EngineError
from corpus.generators.engines import open_engine
from corpus.generators.engines.budget import Budget, BudgetError
from corpus.progress import SILENT
from corpus.recipe import Recipe, Sampling
from corpus.records import Request

KEY = "sk-test-0123456789"


@pytest.fixture
def ask(tmp_path):
    """Asks a service for a text on each topic, and returns the replies in that order."""

    def run(service, topics, budget=None, sampling=None, **model):
        model = {"name": "m", "model": "served", "url": service.url, "concurrency": 2, "price": PRICE} | model
        recipe = Recipe(sources=[{"name": "none", "path": "none.jsonl"}], models=[model])
        journal = Journal(tmp_path)
        settings = Sampling(**sampling or {}).model_dump()
        requests = [
            Request(topic, "m", f"Write 40 words on: {topic}", (), settings, 200, 1) for topic in topics
        ]
        replies = {}
        with closing(
            open_engine(recipe.models[0], recipe, journal, Budget(budget, journal), SILENT)
        ) as engine:
            engine.submit(requests)
            while len(replies) < len(requests):
                replies |= {reply.request_id: reply for reply in engine.collect()}
        return [replies[topic] for topic in topics]

    return run


def finishes(replies):
    return [reply.finish_reason for reply in replies]


@pytest.mark.parametrize("kind", [services.OpenAI, services.Gemini, services.OpenRouter])
def test_each_services_way_of_filtering_is_known(ask, serve, kind):
    assert finishes(ask(serve(kind), ["FORBIDDEN", "a"])) == ["content_filter", "stop"]


@pytest.mark.parametrize(
    "response",
    [
        error(400, "This is not to our taste, whatever the temperature."),
        error(500, "Internal error"),
        (200, {"choices": []}),
        (200, b"\xff<html>"),
    ],
)
def test_a_prompt_that_alone_keeps_failing_costs_one_reply_and_teaches_nothing(ask, serve, response):
    service = serve()
    service.interfere = lambda n, prompt: response if "ODD" in prompt else None
    assert finishes(ask(service, ["ODD", "a"], options={"max_retries": 1})) == ["refused", "stop"]
    assert all("temperature" in body for body in service.answered)


@pytest.mark.parametrize(
    ("failure", "mend"),
    [
        (error(401, f"bad key {KEY}"), "api_key_env"),
        (error(404, "no model"), "model's name"),
        (error(503, "down"), "server is up"),
        (error(500, "broken"), "server is up"),
        (error(400, "Your account is on hold"), "refuses any prompt"),
        (error(402, "Pay first"), "Add credit"),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "Add credit"),
        (error(429, "Slow down"), "max_wait"),
    ],
)
def test_a_failure_of_the_service_is_no_reply(ask, serve, monkeypatch, failure, mend):
    monkeypatch.setenv("TEST_KEY", KEY)
    service = serve()
    service.interfere = lambda n, prompt: failure
    with pytest.raises(EngineError, match=mend) as raised:
        ask(service, ["a"], api_key_env="TEST_KEY", options={"max_retries": 2, "max_wait": 0.1})
    assert failure[1]["error"]["message"].replace(KEY, "[key]") in str(raised.value)


def test_a_key_meant_for_openai_is_not_sent_elsewhere(ask, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    service = serve()
    ask(service, ["a"])
    assert service.authorizations == {"Bearer none"}


def test_a_base_model_uses_the_completions_route(ask, serve):
    service = serve()
    assert ask(service, ["a"], kind="base")[0].text
    assert service.seen[0]["prompt"].endswith("on: a")


def test_settings_that_the_recipe_changes_are_sent_and_its_own_fields_are_never_dropped(ask, serve):
    service = serve()
    ask(service, ["a"], sampling={"top_k": 40, "top_p": 1}, reasoning_effort="low")
    assert service.seen[0].keys() >= {"top_k", "reasoning_effort"} and "top_p" not in service.seen[0]
    with pytest.raises(EngineError, match="Unknown parameter: 'min_p'"):
        ask(serve(services.OpenAI), ["a"], options={"extra_body": {"min_p": 0.1}})


def test_a_rate_limit_is_waited_out_and_uses_up_no_retries(ask, serve):
    service = serve()
    service.interfere = lambda n, prompt: error(429, "Slow down") if 1 < n < 5 else None
    assert finishes(ask(service, "abcd", options={"max_retries": 0})) == ["stop"] * 4


@pytest.mark.parametrize("limit", [{"requests_per_minute": 600}, {"tokens_per_minute": 120_000}])
def test_stated_rate_limits_space_the_requests(ask, serve, limit):
    service = serve()
    times = []
    service.interfere = lambda n, prompt: times.append(time.monotonic())
    start = time.monotonic()
    ask(service, "abcd", **limit)
    assert times[-1] - start >= 0.3


def test_room_for_reasoning_keeps_within_what_the_model_allows(ask, serve):
    class Narrow(services.OpenAIReasoning):
        def refusal(self, body, prompt):
            if body.get("max_completion_tokens", 0) > 1800:
                return error(400, "max_completion_tokens is too large. This model supports at most 1800.")
            return super().refusal(body, prompt)

    assert finishes(ask(serve(Narrow), "ab")) == ["stop", "stop"]


@pytest.mark.parametrize(
    "cut_short",
    [
        {"content": "<think>Plan the piece, and"},
        {"content": "Okay, so the user wants a piece, and"},
        {"content": "analysisThey ask for a piece, and"},
        {"content": "The first", "reasoning_content": "Plan the piece. " * 40},
    ],
)
def test_a_reply_that_reasoning_cut_short_is_asked_for_again(ask, serve, cut_short):
    def dress(response, body):
        if body["max_tokens"] == 200:
            response["choices"] = [{"message": cut_short, "finish_reason": "length"}]

    service = serve()
    service.dress = dress
    (reply,) = ask(service, ["a"])
    assert reply.finish_reason == "stop" and reply.dollars == pytest.approx(service.bill)


def test_a_service_that_bills_past_the_cap_still_stays_within_the_budget(ask, serve):
    service = serve()
    service.dress = lambda response, body: response["usage"].update(cost=0.03)
    with pytest.raises(BudgetError):
        ask(service, "abcdefgh", budget=0.1, concurrency=8)
    assert len(service.answered) == 3
