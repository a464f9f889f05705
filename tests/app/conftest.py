"""Exports with small random graphs, in which every token and its place change the score, and their apps."""

import gzip
import json
import os
import random
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from browsers import chromium, chromium_path
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from corpus import thai
from corpus.app import write_app
from corpus.app.browser_model import SAMPLES
from corpus.eval.thresholds.policy import Bucket, KindOfText, Policy
from corpus.models.detectors.detector import BINARY, TERNARY
from corpus.models.detectors.manifest import Inputs, Manifest, seal

VOCABULARY = 700
_HEADER = '<ir_version: 9, opset_import: ["": 20]>'
#: Each state depends on the tokens before it.
_STATES = """
    one = Constant<value = int64[1] {1}>()
    last = Constant<value = int64[1] {-1}>()
    along = Constant<value = int64 {-2}>()
    rows = Gather(table, input_ids)
    sums = CumSum(rows, along)
    states = Sin(sums)
"""
GRAPHS = {
    "probe": f"""{_HEADER} probe (int64[n] input_ids)
        => (float score, float assistance, float[3] logits, float[3] kinds) {{ {_STATES}
        zero = Constant<value = int64[1] {{0}}>()
        first = Constant<value = int64 {{0}}>()
        second = Constant<value = int64 {{1}}>()
        logits = ReduceMean<keepdims = 0>(states, zero)
        score = Gather(logits, first)
        assistance = Gather(logits, second)
        kinds = Neg(logits)
    }}""",
    "mean": f"""{_HEADER} mean (int64[b, n] input_ids, int64[b, n] attention_mask) => (float[b, 3] logits) {{ {_STATES}
        mask = Cast<to = 1>(attention_mask)
        weights = Unsqueeze(mask, one)
        total = MatMul(weights, states)
        flat = Squeeze(total, one)
        count = ReduceSum(mask, one)
        logits = Div(flat, count)
    }}""",
    "sentence": f"""{_HEADER} sentence (int64[b, n] input_ids, int64[b, n] attention_mask, float[b, s, n] pooling)
        => (float[b, s] logits) {{ {_STATES}
        pooled = MatMul(pooling, states)
        logits = ReduceSum<keepdims = 0>(pooled, last)
    }}""",
}


def _tokenizer(head):
    """The pipelines of SmolLM2, BERT and XLM-R, with small vocabularies."""
    options = {
        "special_tokens": ["<s>", "</s>", "<unk>", "[CLS]"],
        "vocab_size": VOCABULARY,
        "show_progress": False,
    }
    if head == "probe":
        tokenizer = Tokenizer(models.BPE())
        steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(False)]
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
    elif head == "mean":
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        steps = [pre_tokenizers.BertPreTokenizer()]
        trainer = trainers.WordPieceTrainer(**options)
    else:
        tokenizer = Tokenizer(models.Unigram())
        steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
        trainer = trainers.UnigramTrainer(unk_token="<unk>", **options)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.train_from_iterator([SAMPLES[0], SAMPLES[2]] * 3, trainer)
    frame = [("<s>", 0), ("</s>", 1)]
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A </s>", special_tokens=frame)
    return tokenizer


def _policy(manifest):
    def limits(threshold):
        assisted = 0.02 if manifest.labels == TERNARY else None
        return {
            "humans": 400,
            "threshold": threshold,
            "inconclusive_threshold": 0,
            "assisted_threshold": assisted,
        }

    kinds = [KindOfText(name="news", languages=("en",), guaranteed=True, **limits(0.08))]
    return Policy(
        fpr=0.01,
        model_hash=manifest.model_hash,
        text_rules=thai.TEXT_RULES,
        release="v1",
        release_sha256="0",
        buckets=(
            Bucket(languages=("en",), min_words=50, max_words=200, longest=199, **limits(0.06)),
            Bucket(languages=("en",), min_words=200, longest=400, **limits(0.03)),
            Bucket(languages=("th", "th-en"), min_words=100, longest=300, **limits(0.02)),
        ),
        kinds=kinds if manifest.inputs is None else (),
    )


def _require(path, program):
    """A developer may lack the program. In CI, a skip would hide that the app went untested."""
    if path:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed")
    pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def build_export(tmp_path_factory):
    """The folder of a calibrated export: a probe, or an encoder with the head `mean` or `sentence`."""

    @cache
    def build(head="probe", precision="fp32"):
        folder = tmp_path_factory.mktemp(head)
        graph = onnx.parser.parse_model(GRAPHS[head])
        # Sums of sixty-fourths are exact, so that the runtimes' order of adding cannot matter.
        table = np.random.default_rng(0).integers(-64, 65, (VOCABULARY, 3)).astype(np.float32) / 64
        graph.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
        onnx.save(graph, folder / "model.onnx")
        _tokenizer(head).save(str(folder / "tokenizer.json"))
        manifest = Manifest(
            kind="probe_onnx", labels=BINARY if head == "sentence" else TERNARY, precision=precision
        )
        if head == "probe":
            (folder / "kinds.json").write_text(
                json.dumps({"format_version": 1, "kinds": ["news", "essay", "story"]})
            )
        else:
            inputs = Inputs(head=head, max_tokens=96, pad_id=0)
            manifest = manifest.model_copy(update={"kind": "onnx", "inputs": inputs})
        _policy(seal(folder, manifest, None)).save(folder / "policy.json")
        return folder

    return build


@pytest.fixture(scope="session")
def build_app(build_export, tmp_path_factory):
    _require(shutil.which("npm"), "npm")

    @cache
    def build(head="probe"):
        return write_app(build_export(head), tmp_path_factory.mktemp("apps") / head).folder

    return build


@pytest.fixture(scope="module")
def playwright():
    sync_api = pytest.importorskip("playwright.sync_api")
    _require(chromium_path(), "Chromium")
    with sync_api.sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright, tmp_path_factory):
    with chromium(playwright, tmp_path_factory.mktemp("profile")) as context:
        yield context


@pytest.fixture(scope="session")
def real_texts(data):
    """Raw texts from every English and Thai file, in an order that takes the files in turn."""
    by_file = []
    for path in sorted(Path(data).glob("*/*/*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
            lines = [line for _, line in zip(range(400), file, strict=False)]
        random.Random(0).shuffle(lines)
        by_file.append([json.loads(line)["text"] for line in lines])
    return [texts[place] for place in range(400) for texts in by_file if place < len(texts)]
