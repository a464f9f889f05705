import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread

import pytest
from standin import answer

KEY = "sk-test-0123456789"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][-1]["content"] if "messages" in body else body["prompt"]
        with server.lock:
            server.seen.append((self.headers["Authorization"], self.path, body))
            server.busy += 1
            server.busiest, failure = max(server.busiest, server.busy), server.fail(len(server.seen), prompt)
        time.sleep(0.01)
        text = answer(prompt if "messages" in body else "90 words", body["seed"])
        choice = {
            "index": 0,
            "finish_reason": "stop",
            "text": text,
            "message": {"role": "assistant", "content": text},
        }
        usage = {"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 30}
        status, reply = 200, {"model": "served-1", "choices": [choice], "usage": usage}
        if failure:
            status, reply = failure[0], {"error": {"message": failure[1]}}
        with server.lock:
            server.busy -= 1
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "5")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(project, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.lock, server.busy, server.busiest, server.fail = (
        [],
        Lock(),
        0,
        0,
        lambda n, prompt: None,
    )
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    model = {"name": "remote", "model": "served", "url": url, "api_key_env": "TEST_KEY", "concurrency": 3}
    project.recipe |= {"models": [model | {"options": {"max_retries": 2}}], "splits": {"train": 1}}
    project.source("news", 12).generator("remote").save()
    yield server
    server.shutdown()
    server.server_close()


def drafts(project):
    return project.column("SELECT count(*) FROM texts WHERE provenance = 'raw_ai'")[0]


def test_every_setting_is_sent_within_the_concurrency_and_the_key_is_stored_nowhere(project, server, cli):
    code, out, err = cli("build")
    project.freeze()
    assert (code, drafts(project)) == (0, 12) and "runs on server" in err and 1 < server.busiest <= 3
    authorization, _, body = server.seen[0]
    assert authorization == f"Bearer {KEY}" and body["chat_template_kwargs"] == {"enable_thinking": False}
    assert {
        "temperature",
        "top_p",
        "top_k",
        "min_p",
        "repetition_penalty",
        "max_tokens",
        "seed",
    } <= body.keys()
    assert project.sql("SELECT DISTINCT revision, prompt_tokens, completion_tokens FROM requests") == [
        ("served-1", 10, 20)
    ]
    assert KEY not in out + err
    assert not any(KEY.encode() in file.read_bytes() for file in project.folder.rglob("*") if file.is_file())


def test_a_key_meant_for_openai_is_not_sent_elsewhere(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    del project.recipe["models"][0]["api_key_env"]
    project.build()
    assert not any(KEY in authorization for authorization, _, _ in server.seen)


def test_a_base_model_uses_the_completions_route(project, server):
    project.recipe["models"][0]["kind"] = "base"
    project.build()
    assert {path for _, path, _ in server.seen} == {"/v1/completions"} and drafts(project) == 12


def test_passing_failures_are_retried(project, server):
    server.fail = lambda n, prompt: {2: (429, "slow down"), 7: (503, "queue full")}.get(n)
    project.build()
    assert drafts(project) == 12 and project.sql("FROM rejections") == []


@pytest.mark.parametrize(
    "failure", [(401, f"bad key {KEY}"), (503, "down"), (404, "no model"), (400, "unknown field")]
)
def test_an_outage_stops_the_build_and_leaves_requests_pending(project, server, cli, failure):
    server.fail = lambda n, prompt: failure if n > 5 else None
    code, _, err = cli("build")
    assert code == 2 and "pending" in err and KEY not in err
    assert (
        drafts(project),
        project.sql("FROM rejections"),
        project.column("SELECT state FROM progress"),
    ) == (5, [], ["stopped"])
    assert cli("freeze", "v1")[0] == 2
    server.fail = lambda n, prompt: None
    assert project.build().requests == 7


def test_an_overlong_prompt_rejects_one_row_until_the_setup_changes(project, server):
    server.fail = lambda n, prompt: (
        (400, "maximum context length is 10") if prompt.endswith("topic 3") else None
    )
    project.build()
    assert project.reasons() == {"news3": "prompt_too_long"} and project.build().requests == 0
    server.fail = lambda n, prompt: None
    project.recipe["models"][0]["options"]["timeout"] = 99
    project.build()
    assert drafts(project) == 12 and project.violations() == []
