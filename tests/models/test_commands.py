import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from corpus.models import load_config

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def calibrated(exported, release, tmp_path_factory):
    from corpus.eval import calibrate
    from corpus.models import score

    folder = shutil.copytree(exported, tmp_path_factory.mktemp("calibrated") / "model")
    score(folder, release, folder.with_name("p.parquet"))
    calibrate(release, folder.with_name("p.parquet"), fpr=0.01).save(folder / "policy.json")
    return folder


@pytest.fixture
def detect(cli, calibrated, tmp_path):
    def run(content, *options):
        (tmp_path / "essay.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("detect", calibrated, tmp_path / "essay.txt", *options)

    return run


def test_detect_answers_in_words_and_never_with_a_share(detect, synthetic):
    answers = {
        synthetic.ornate(): "strong AI-like signal",
        synthetic.plain(): "no signal",
        "เรือออกจากท่าช้ากว่ากำหนดเล็กน้อย " * 20: "outside the supported range",
        synthetic.ornate(1): "outside the supported range",
        "": "outside the supported range",
    }
    for text, answer in answers.items():
        code, out, _ = detect(text)
        assert (code, out.partition(" (")[0]) == (0, answer)
        assert "%" not in out.splitlines()[0] and "marked" not in out
        assert json.loads(detect(text, "--json")[1])["answer"] == answer


def test_a_score_between_the_thresholds_is_inconclusive(detect, calibrated, synthetic, tmp_path):
    policy = json.loads((calibrated / "policy.json").read_text())
    policy["buckets"] = [bucket | {"threshold": 1e9} for bucket in policy["buckets"]]
    (tmp_path / "strict.json").write_text(json.dumps(policy))
    assert detect(synthetic.ornate(), "--policy", tmp_path / "strict.json")[1].startswith("inconclusive")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gets_the_same_verdict(detect, synthetic, encoding):
    text = synthetic.ornate()
    assert detect(text.replace(". ", ".\r\n").encode(encoding), "--json") == detect(text, "--json")


def test_a_legacy_or_binary_file_is_refused_with_the_mend(detect):
    legacy = "ภาษาไทย".encode("cp874")
    code, _, error = detect(legacy)
    assert code == 2 and "windows-874" in error
    assert json.loads(detect(legacy, "--encoding", "windows-874", "--json")[1])["language"] == "th"
    assert detect(b"PK\x03\x04\x00\x00")[0] == 2


def test_a_document_gets_the_verdict_of_its_text_and_not_of_its_source_code(detect, synthetic):
    text = synthetic.ornate()
    assert detect(rf"{{\rtf1\ansi {text}\par}}", "--json") == detect(text, "--json")


def test_detect_needs_this_models_own_policy(cli, trained, calibrated, tmp_path):
    (tmp_path / "t.txt").write_text("Text.")
    assert "corpus calibrate" in cli("detect", trained, tmp_path / "t.txt")[2]
    code, _, error = cli("detect", trained, tmp_path / "t.txt", "--policy", calibrated / "policy.json")
    assert code == 2 and "The policy is for model" in error


def test_measure_reports_size_start_latency_and_memory(cli, exported):
    found = json.loads(cli("measure", exported, "--runs", 2, "--json")[1])
    assert found["megabytes"] * 1e6 == pytest.approx(
        json.loads((exported / "detector.json").read_text())["export"]["bytes"]
    )
    assert [row["words"] for row in found["latencies"]] == [100, 400, 1600]
    assert all(0 < row["p50_ms"] <= row["p95_ms"] for row in found["latencies"])
    assert found["cold_start_seconds"] > 0 and found["peak_megabytes"] > found["megabytes"]


@pytest.mark.parametrize("page", ["training.md", "tuning.md"])
def test_the_manuals_commands_and_examples_run(
    page, cli, release, tiny, base, trained, synthetic, tmp_path, monkeypatch
):
    """With tiny models in place of the hub's, and a few steps."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    shutil.copytree(release, "releases/v1")
    Path("essay.txt").write_text(synthetic.ornate())
    encoders = ("FacebookAI/roberta-base", "jhu-clsp/ettin-encoder-1b", "jhu-clsp/ettin-encoder-68m")
    for name in (*encoders, "microsoft/deberta-v3-base", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        shutil.copytree(base, name)
    shutil.copytree(tiny("gpt2", "AutoModelForCausalLM"), "openai-community/gpt2")
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    for kind, block in blocks:
        if kind == "toml":
            Path("train.toml").write_text(block)
            load_config("train.toml")
        elif kind == "python":
            exec(block, {})
        for line in re.findall(r"^corpus (.*)", block, re.MULTILINE):
            words = shlex.split(line, comments=True)
            steps = ["--max-steps", 2] if page == "tuning.md" else []
            extra = {"train": steps, "measure": ["--runs", 1]}.get(words[0], [])
            code, _, error = cli(*words, *extra)
            assert code == 0, (line, error)
    assert {kind for kind, _ in blocks} >= {"sh", "toml"}
