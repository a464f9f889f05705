"""Synthetic releases and tiny random encoders. The "classes" are two made-up vocabularies, not writing."""

import json
import random
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest

from corpus.columns import to_table
from corpus.files import file_sha256
from corpus.records import SPANS
from corpus.releases.folder import ROWS
from corpus.schema import LABELS, PROVENANCES, SPLITS

PLAIN = ["cat", "dog", "ran", "sat", "mud", "barn", "fence", "rain", "boots", "gate", "hay", "cold"]
ORNATE = ["delve", "tapestry", "realm", "robust", "foster", "nuanced", "pivotal", "vibrant", "leverage"]
SHARED = ["the", "and", "of", "with", "near"]
OTHER_SCRIPTS = "ภาษาไทย เรือ ออกจาก ท่า привет мир собака 你好 世界"


def sentence(words, rng):
    return " ".join(rng.choice(words + SHARED) for _ in range(rng.randint(6, 10))).capitalize() + "."


def prose(words, rng, count=8):
    return " ".join(sentence(words, rng) for _ in range(count))


def row(text_id, group, provenance, text, **more):
    labels = {policy: values[PROVENANCES.index(provenance)] for policy, values in LABELS.items()}
    columns = {"id": text_id, "group_id": group, "cluster_id": group, "provenance": provenance, "text": text}
    columns |= {"language": "en", "words": len(text.split()), "chars": len(text), "source": "farm"}
    return columns | {"source_family": "farm", "perturbed": False, "benchmark": False} | labels | more


def group_rows(group, rng):
    """A human text, two cumulative edits of it with their spans, a draft, and the draft's paraphrase."""
    parts = [sentence(PLAIN, rng) for _ in range(8)]
    rows, spans = [row(f"{group}-0", group, "human", " ".join(parts))], []
    for version, place in enumerate(rng.sample(range(8), 2), 1):
        start, old = len(" ".join([*parts[:place], ""])), parts[place]
        parts[place] = sentence(ORNATE, rng)
        lineage = {
            "parent_id": f"{group}-{version - 1}",
            "method": f"trajectory_v{version}",
            "edit_ratio": 0.2,
        }
        rows.append(row(f"{group}-{version}", group, "ai_edited_human", " ".join(parts), **lineage))
        edit = [rows[-1]["id"], start, start + len(parts[place]), start, start + len(old), "replace"]
        spans.append(dict(zip(SPANS.names, edit, strict=True)))
    rows.append(row(f"{group}-ai", group, "raw_ai", prose(ORNATE, rng), generator_family="ornate"))
    lineage = {"parent_id": f"{group}-ai", "method": "paraphrase", "rewriter_family": "paraphrase"}
    return [*rows, row(f"{group}-re", group, "rewritten_ai", prose(ORNATE, rng, 5), **lineage)], spans


def write_release(folder, splits, spans=()):
    folder.mkdir(parents=True)
    for split in SPLITS:
        marks = {"split": split, "track": "seen" if split == "test" else None}
        pq.write_table(
            to_table([r | marks for r in splits.get(split, [])], ROWS), folder / f"{split}.parquet"
        )
    pq.write_table(to_table(spans, SPANS), folder / "spans.parquet")
    files = {path.name: file_sha256(path) for path in folder.iterdir()}
    manifest = {
        "format_version": 1,
        "name": folder.name,
        "files": files,
        "sources": {},
        "recipe": {"seed": 7},
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture(scope="session", autouse=True)
def cache_home(tmp_path_factory):
    """Cached states go here, and not into the user's home."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("corpus.models.detectors.state_cache.cache_folder", lambda: folder)
        yield folder


@pytest.fixture(scope="session")
def synthetic():
    return SimpleNamespace(
        row=row,
        write_release=write_release,
        plain=lambda count=8: prose(PLAIN, random.Random(-1), count),
        ornate=lambda count=8: prose(ORNATE, random.Random(-1), count),
        tokenizer=tiny_tokenizer,
    )


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    rng, splits, spans = random.Random(0), {}, []
    for split, groups in {"train": 24, "dev": 6, "test": 6}.items():
        for group in range(groups):
            rows, edits = group_rows(f"{split}{group}", rng)
            splits.setdefault(split, []).extend(rows)
            spans += edits
    splits["calibration"] = [row(f"c{n}", f"c{n}", "human", prose(PLAIN, rng)) for n in range(320)]
    return write_release(tmp_path_factory.mktemp("releases") / "v1", splits, spans)


def tiny_tokenizer(kind="bpe"):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    options = {"special_tokens": ["<s>", "<pad>", "</s>", "<unk>"], "show_progress": False, "vocab_size": 600}
    if kind == "bpe":
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
    elif kind == "unigram":
        tokenizer = Tokenizer(models.Unigram())
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        trainer = trainers.UnigramTrainer(unk_token="<unk>", **options)
    else:
        tokenizer = Tokenizer(models.WordPiece(unk_token="<unk>"))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        trainer = trainers.WordPieceTrainer(**options)
    rng = random.Random(1)
    tokenizer.train_from_iterator([prose(PLAIN + ORNATE, rng, 200), *[OTHER_SCRIPTS] * 20], trainer)
    frame = [("<s>", 0), ("</s>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A </s>", special_tokens=frame)
    return tokenizer


ARCHITECTURES = {
    "bert": {},
    "roberta": {"max_position_embeddings": 514},
    "xlm-roberta": {"max_position_embeddings": 514},
    "modernbert": {
        "local_attention": 16,
        "global_attn_every_n_layers": 2,
        "cls_token_id": 0,
        "sep_token_id": 2,
    },
    "deberta-v2": {
        "relative_attention": True,
        "position_buckets": 16,
        "pos_att_type": ["p2c", "c2p"],
        "position_biased_input": False,
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
        "pooler_hidden_size": 64,
    },
    "gpt2": {},
    "llama": {"num_key_value_heads": 1},
}


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a small model with random weights."""
    import torch
    import transformers

    # Threads cost more than they gain on models of this size.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)

    def make(architecture="roberta", kind="AutoModel", seed=0, tokens="bpe", **settings):
        folder, tokenizer = tmp_path_factory.mktemp(architecture), tiny_tokenizer(tokens)
        sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
        ids = {
            "vocab_size": tokenizer.get_vocab_size(),
            "pad_token_id": 1,
            "bos_token_id": 0,
            "eos_token_id": 2,
        }
        config = transformers.AutoConfig.for_model(
            architecture, **sizes | ids | ARCHITECTURES[architecture] | settings
        )
        torch.manual_seed(seed)
        getattr(transformers, kind).from_config(config).save_pretrained(folder)
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(
            folder
        )
        return str(folder)

    yield make
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def base(tiny):
    return tiny()


@pytest.fixture(scope="session")
def quick(base):
    """Settings that learn the synthetic release in a second."""
    from corpus.models import load_config

    usual = {
        "base": base,
        "max_tokens": 48,
        "learning_rate": 3e-3,
        "max_steps": 24,
        "epochs": 4,
        "evaluations": 1,
    }
    return lambda **settings: load_config(**usual | {"precision": "fp32"} | settings)


@pytest.fixture(scope="session")
def trained(release, quick, tmp_path_factory):
    from corpus.models import train

    out = tmp_path_factory.mktemp("trained") / "student"
    train(release, quick(), out)
    return out


@pytest.fixture(scope="session")
def exported(trained):
    from corpus.models import export

    export(trained, trained.with_name("int8"))
    return trained.with_name("int8")


@pytest.fixture(scope="session")
def tfidf(release, tmp_path_factory):
    from corpus.models import load_config, train

    out = tmp_path_factory.mktemp("baseline") / "tfidf"
    train(release, load_config(base="tfidf"), out)
    return out


@pytest.fixture(scope="session")
def scores():
    from corpus.models import open_detector, predict

    return lambda model, texts: predict(open_detector(model), texts)["score"].to_numpy()
