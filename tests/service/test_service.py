"""These run the real server, on a free loopback port."""

import asyncio
import json
import socket
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
import sample_detector
from sample_documents import PICTURE, docx, pdf, run

from corpus.errors import InputError
from corpus.models import CalibratedDetector
from corpus.service.batching import Batcher
from corpus.service.listening import listen, server_for, service_key, url_of
from corpus.service.routes import create_service
from corpus.service.service_limits import KEY_VARIABLE, TEXT_CHARACTERS, Limits
from corpus.tracing import Tracer, index_in_memory

KEY = "a-key-that-is-long-enough"


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return sample_detector.unpack(tmp_path_factory.mktemp("detector"))


@pytest.fixture(scope="module")
def detector(sample):
    return CalibratedDetector(sample.folder)


@contextmanager
def serving(*arguments, **options):
    server = server_for(create_service(*arguments, **options))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url_of(listener), trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client(detector, sample):
    tracer = Tracer(index_in_memory([("library/a.txt", sample.unflagged)]), reworded=False)
    with serving(detector, tracer) as client:
        yield client


def with_detect_all(detector, detect_all):
    return SimpleNamespace(detect_all=detect_all, policy=detector.policy, detector=detector.detector)


def test_concurrent_requests_get_the_commands_answers(client, cli, sample, tmp_path):
    texts = [sample.flagged, sample.unflagged, "Too short.", "", f"<p>{sample.flagged}</p>"]
    expected = []
    for text in texts:
        (tmp_path / "essay.txt").write_text(text)
        answer = json.loads(cli("detect", sample.folder, tmp_path / "essay.txt", "--json")[1])
        expected.append(answer | {"name": "0", "score": pytest.approx(answer["score"], abs=1e-4)})
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda text: client.post("/v1/detect", json={"text": text}).json(), texts * 6)
        assert list(found) == expected * 6
    batch = client.post("/v1/detect/batch?tongue=th", json={"texts": texts}).json()
    assert [one["decision"] for one in batch] == [one["decision"] for one in expected]
    assert "ทุจริต" in batch[0]["caution"]


def test_uploads_are_read_in_memory_and_a_bad_one_gets_its_reason(client, sample, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("written to disk"))
    files = [
        ("files", ("a.docx", docx(f"<w:p>{run(sample.flagged)}</w:p>"))),
        ("files", ("scan.pdf", pdf(PICTURE))),
        ("files", ("long.txt", b"word " * 400_000)),
        ("files", ("b.txt", sample.unflagged.encode())),
    ]
    answers = client.post("/v1/detect/files", files=files).json()
    assert [one["decision"] for one in answers] == ["flagged", "unreadable", "unreadable", "unflagged"]
    assert "OCR" in answers[1]["reason"] and "in parts" in answers[2]["reason"]
    traces = client.post("/v1/trace/files", files=files).json()
    assert [one["share"] for one in traces] == [0, None, None, pytest.approx(1, abs=0.01)]
    assert (traces[3]["name"], traces[3]["sources"][0]["name"]) == ("b.txt", "library/a.txt")


@pytest.mark.parametrize(
    ("path", "content", "media", "status"),
    [
        ("detect", b'{"text": ["SECRET"]}', "application/json", 422),
        ("detect", b'{"text": "SECRET \\ud800"}', "application/json", 422),
        ("detect", b'{"text": "", "\\ud800": 1}', "application/json", 422),
        ("detect", b'{"text": "SECRET', "application/json", 422),
        ("detect", b"\xff\xfe SECRET", "text/plain", 422),
        ("detect", b'{"text": "%s"}' % (b"SECRET " * TEXT_CHARACTERS), "application/json", 422),
        ("trace/batch", b'{"texts": []}', "application/json", 422),
        ("detect/files", b"SECRET", "text/plain", 415),
        ("detect/files", b"SECRET", "multipart/form-data; boundary=x", 422),
    ],
    ids=range(9),
)
def test_a_bad_request_is_refused_without_being_quoted(client, path, content, media, status):
    response = client.post(f"/v1/{path}", content=content, headers={"content-type": media})
    assert response.status_code == status and "SECRET" not in response.json()["detail"]


def test_the_page_and_the_schema_list_every_endpoint_and_need_no_network(client, detector):
    paths = client.get("/openapi.json").json()["paths"]
    page = client.get("/docs").text
    assert len(paths) == 7 and all(path in page for path in paths) and "<script" not in page
    assert client.get("/health").json() == {
        "status": "ok",
        "detector": detector.policy.model_hash,
        "can_trace": True,
    }


def test_another_address_than_loopback_is_refused_without_a_key(cli, sample, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setattr("corpus.service.listening.listen", lambda *_: pytest.fail("it went on to bind"))
    code, _, error = cli("serve", sample.folder, "--host", "0.0.0.0")
    assert code == 2 and KEY_VARIABLE in error
    for host in ("", "::", "192.0.2.1", "localhost.example"):
        with pytest.raises(InputError, match="needs a key"):
            service_key(host)
    assert [service_key(host) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    monkeypatch.setenv(KEY_VARIABLE, "short")
    with pytest.raises(InputError, match="too short"):
        service_key("127.0.0.1")


def test_with_a_key_only_its_holder_is_answered(detector):
    with serving(detector, key=KEY) as client:
        headers = [{}, {"authorization": f"Bearer {KEY}x"}, {"authorization": b"Bearer \xe9"}]
        headers.append({"authorization": f"Bearer {KEY}", "host": "service.example"})
        found = [client.post("/v1/detect", json={"text": "A"}, headers=one).status_code for one in headers]
        assert found == [401, 401, 401, 200]
        assert client.get("/health").status_code == 200


@pytest.mark.parametrize("header", [{"host": "site.example"}, {"origin": "https://site.example"}])
def test_without_a_key_a_web_page_is_not_answered(client, header):
    assert client.post("/v1/detect", json={"text": "A"}, headers=header).status_code == 403


def test_size_and_time_have_limits(detector):
    with serving(detector, limits=Limits(megabytes=0.001, seconds=0.3)) as client:
        assert client.post("/v1/detect", json={"text": "a" * 2000}).status_code == 413
        assert client.post("/v1/detect", content=iter([b" " * 600] * 2)).status_code == 413
        with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as stalled:
            stalled.sendall(b"POST /v1/detect HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
            assert stalled.recv(12) == b"HTTP/1.1 408"


def test_a_busy_service_refuses_at_once_and_stays_healthy(detector):
    started = threading.Event()
    release = threading.Event()

    def held(texts):
        started.set()
        release.wait(60)
        return detector.detect_all(texts)

    with (
        serving(with_detect_all(detector, held), limits=Limits(concurrency=1)) as client,
        ThreadPoolExecutor() as pool,
    ):
        first = pool.submit(client.post, "/v1/detect", json={"text": "A"})
        started.wait(60)
        refused = client.post("/v1/detect", json={"text": "B"})
        health = client.get("/health")
        release.set()
        assert (refused.status_code, refused.headers["retry-after"], health.status_code) == (429, "1", 200)
        assert first.result().status_code == client.post("/v1/detect", json={"text": "C"}).status_code == 200


def test_not_even_a_failure_logs_the_text(detector, caplog, capfd):
    def failing(texts):
        raise ValueError(texts[0])

    with serving(with_detect_all(detector, failing)) as client:
        response = client.post("/v1/detect", json={"text": "SECRET"})
    logged = caplog.text + "".join(capfd.readouterr())
    assert "ValueError" in logged and "SECRET" not in logged + response.text


def test_requests_share_batches_in_turn_and_fail_alone():
    batches = []

    def work(texts):
        batches.append("".join(texts))
        return [int(text) for text in texts]

    async def ask(*requests):
        with ThreadPoolExecutor(1) as thread:
            batcher = Batcher(work, thread, 4)
            return await asyncio.gather(*map(batcher.results, requests), return_exceptions=True)

    assert asyncio.run(ask("12345", "6", "7")) == [[1, 2, 3, 4, 5], [6], [7]]
    assert batches == ["1672", "345"]
    good, bad = asyncio.run(ask("1", "x"))
    assert good == [1] and isinstance(bad, ValueError)
