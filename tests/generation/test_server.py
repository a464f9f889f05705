import json
import socket

import chat_services as services
import pytest
from chat_services import THOUGHT, connect, drafts, error, stored_dollars
from standin import prose

from corpus.errors import EngineError

KEY = "sk-test-0123456789"
#: What each service is sent beside the model and the messages, once it has been learnt.
SENT = {
    services.OpenAI: "temperature top_p seed max_tokens",
    services.OpenAIReasoning: "seed max_completion_tokens",
    services.Gemini: "temperature top_p max_tokens",
    services.Anthropic: "temperature seed max_tokens",
    services.OpenRouter: "temperature top_p seed max_tokens",
    services.Together: "temperature top_p seed max_tokens",
    services.Tgi: "temperature top_p seed max_tokens",
    services.Mistral: "temperature top_p max_tokens",
    services.Ollama: "temperature top_p seed max_tokens reasoning_effort",
    services.Vllm: "temperature top_p top_k min_p repetition_penalty presence_penalty frequency_penalty "
    "seed max_tokens chat_template_kwargs",
    services.VllmMistral: "temperature top_p top_k min_p repetition_penalty presence_penalty "
    "frequency_penalty seed max_tokens",
}


def rows_with(topic, count=12):
    rows = [{"id": f"news{n}", "topic": f"topic {n}", "text": prose(n)} for n in range(count)]
    rows[3]["topic"] = topic
    return rows


def lost(project):
    return project.sql("SELECT source_id, reason FROM rejections WHERE id IS NOT NULL")


@pytest.mark.parametrize("kind", SENT)
def test_each_service_builds_from_a_plain_recipe_and_what_was_sent_is_stored(project, serve, kind):
    service = serve(kind)
    summary = connect(project, service, 6).build()
    assert summary.written == 6
    fields = set(SENT[kind].split())
    assert all(body.keys() - {"model", "messages"} == fields for body in service.answered)
    assert len(service.seen) - len(service.answered) <= 3
    for sent, reply, revision in project.sql("SELECT sent, reply, revision FROM requests"):
        assert json.loads(sent).keys() - {"system"} == fields
        assert THOUGHT not in reply
        assert revision == "served-2026"
    assert summary.dollars == pytest.approx(service.bill)


def test_what_a_service_refused_is_remembered_by_the_next_build(project, serve):
    service = serve(services.OpenAIReasoning)
    connect(project, service, 4).build()
    service.seen.clear()
    requests = project.source("news", 8).build().requests
    assert len(service.seen) == requests
    assert min(project.column("SELECT reasoning_tokens FROM requests")) >= 400


def test_a_model_without_a_system_role_gets_that_prompt_in_the_first_message(project, serve):
    service = serve(services.VllmGemma)
    connect(project, service, 30).build()
    systems = project.column("SELECT system FROM requests WHERE system IS NOT NULL")
    openings = [body["messages"][0]["content"] for body in service.answered]
    assert drafts(project) == 30
    assert systems
    assert all(any(opening.startswith(system) for opening in openings) for system in systems)


def test_a_filtered_prompt_costs_one_row_and_is_asked_once(project, serve):
    connect(project, serve(services.OpenAI), rows_with("FORBIDDEN")).build()
    assert lost(project) == [("news3", "refusal")]
    assert project.build().requests == 0


def test_the_key_goes_to_its_server_alone_and_is_stored_nowhere(project, serve, cli, monkeypatch):
    monkeypatch.setenv("TEST_KEY", f" {KEY}\n")
    service = serve()
    connect(project, service, api_key_env="TEST_KEY", concurrency=3)
    code, out, err = cli("build")
    project.freeze()
    assert (code, service.authorizations) == (0, {f"Bearer {KEY}"})
    assert 1 < service.busiest <= 3
    assert KEY not in out + err
    assert not any(KEY.encode() in file.read_bytes() for file in project.folder.rglob("*") if file.is_file())


def test_a_key_that_cannot_be_sent_is_not_shown(project, serve, cli, monkeypatch):
    monkeypatch.setenv("TEST_KEY", f"{KEY}\nmore")
    connect(project, serve(), api_key_env="TEST_KEY")
    code, _, err = cli("build")
    assert code == 2 and "line break" in err and KEY not in err


def test_an_outage_stops_the_build_and_leaves_requests_pending(project, serve, cli, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    service = serve()
    service.interfere = lambda n, prompt: error(401, f"bad key {KEY}") if n > 3 else None
    connect(project, service, 6, api_key_env="TEST_KEY")
    code, _, err = cli("build")
    assert code == 2 and "pending" in err and KEY not in err
    assert lost(project) == []
    assert project.column("SELECT state FROM progress") == ["stopped"]
    service.interfere = lambda n, prompt: None
    assert project.build().requests == len(service.answered) - 3
    assert drafts(project) == 6


def test_a_server_that_is_not_running_is_named_and_costs_nothing(project, serve):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        connect(project, serve(), 2, url=url, options={"max_retries": 0})
        with pytest.raises(EngineError, match="Check that the server is up"):
            project.build()
    assert '\\"unstored\\":0.0,\\"in_flight\\":0.0' in (project.folder / "catalog.journal").read_text()


def test_an_overlong_prompt_rejects_one_row_until_the_setup_changes(project, serve):
    service = serve()
    too_long = error(400, "maximum context length is 10")
    service.interfere = lambda n, prompt: too_long if "LONG" in prompt else None
    connect(project, service, rows_with("LONG")).build()
    assert lost(project) == [("news3", "prompt_too_long")]
    assert project.build().requests == 0
    service.interfere = lambda n, prompt: None
    project.recipe["models"][0]["options"] = {"timeout": 99}
    project.build()
    assert drafts(project) == 12 and project.violations() == []


def test_a_model_that_only_reasons_stops_the_build_after_a_few_requests(project, serve):
    service = serve()
    service.reasoning = lambda body: 10**6
    with pytest.raises(EngineError, match="without writing a word"):
        connect(project, service, 100).build()
    assert len(service.seen) < 10


def test_a_pilot_that_yields_nothing_stops_the_build_with_the_cause(project, serve, cli):
    service = serve()
    service.dress = lambda response, body: response["choices"][0].update(
        message={"content": "I'm sorry, but I can't help with that."}
    )
    connect(project, service, 200, concurrency=64)
    code, _, err = cli("build")
    assert code == 2 and "refusal 16" in err and "I'm sorry" in err
    assert len(service.seen) <= 120
    assert stored_dollars(project) == pytest.approx(service.bill)


def test_a_small_build_that_keeps_no_text_fails(project, cli):
    project.source("news", 4).model("alpha", refuse=".").generator("alpha").save()
    code, _, err = cli("build")
    assert code == 1 and "was accepted" in err


def test_a_server_that_changes_its_model_stops_every_build_until_that_is_accepted(project, serve):
    service = serve()
    service.dress = lambda response, body: response.update(model="one" if len(service.seen) < 4 else "two")
    connect(project, service)
    for _ in range(2):
        with pytest.raises(EngineError, match='answers as "two", but it answered as "one"'):
            project.build()
    assert project.column("SELECT DISTINCT revision FROM requests") == ["one"]
    project.recipe["models"][0]["answers_as"] = "two"
    project.build()
    assert set(project.column("SELECT generator_revision FROM texts")) == {None, "one", "two"}


def test_a_server_of_another_family_is_refused_at_its_first_reply(project, serve):
    service = serve()
    service.dress = lambda response, body: response.update(model="/home/me/Llama-3.1-8B.gguf")
    with pytest.raises(EngineError, match=r'answers as "Llama-3\.1-8B\.gguf", but the recipe asks'):
        connect(project, service, model="Qwen/Qwen3-8B").build()
    assert len(service.seen) == 1


def test_oddly_typed_responses_break_nothing(project, serve):
    odd = [
        {"usage": {"prompt_tokens": "12", "completion_tokens": 1e30, "cost": "free"}, "model": 5},
        {"usage": [1], "model": None},
        {"usage": {"prompt_tokens": -1, "completion_tokens": 20.5, "total_tokens": True}},
        {"choices": [{"message": {"content": "half \ud83d\x00"}, "finish_reason": 7}]},
        {"choices": [{"message": {"content": 5}, "finish_reason": {"why": "stop"}}]},
        {"choices": [{"message": {"content": "word " * 300_000}}]},
        {"choices": "none"},
    ]
    service = serve()
    service.dress = lambda response, body: response.update(odd.pop() if odd else {})
    connect(project, service, 8).build()
    assert drafts(project) == 8 and project.violations() == []
