import random
import string

import pyarrow as pa
import pytest

from corpus.columns import to_table
from corpus.errors import InputError
from corpus.eval import calibrate, evaluate
from corpus.eval.fingerprints import Fingerprints
from corpus.models import load_config, score, train
from corpus.releases.folder import ROWS


def words(seed, count=150):
    rng = random.Random(seed)
    return ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(count)]


def text(seed):
    return " ".join(words(seed))


def fingerprints(texts, release="first"):
    return Fingerprints.of(to_table([{"text": one} for one in texts], ROWS), release)


def test_copies_excerpts_and_holders_are_seen_and_other_texts_are_not():
    footer = " All rights are reserved by the publisher of this fine journal."
    known = fingerprints([text(seed) + footer for seed in range(100)])
    reworded = ["other" if place % 20 == 0 else word for place, word in enumerate(words(2))]
    copies = [
        text(1).upper(),
        " ".join(reworded),
        " ".join(words(3)[:70]),
        f"{text(-1)} {text(4)} {text(1000)}",
    ]
    strangers = [text(seed) + footer for seed in range(200, 300)]
    seen = known.seen(pa.chunked_array([[*copies, *strangers, "", None]]))
    assert seen.tolist() == [True] * 4 + [False] * 102


def test_stored_sketches_keep_their_meaning():
    """Detectors hold these hashes, so a change to the shingles' hash needs a new format."""
    (probes,) = fingerprints(["The ferry left ten minutes late."]).sketches["probes"].to_pylist()
    assert probes[:2] == [2760570691, 1443088324]


@pytest.fixture
def model(synthetic, tmp_path):
    rows = [synthetic.row(f"h{n}", f"h{n}", "human", text(n)) for n in range(30)]
    rows += [
        synthetic.row(f"a{n}", f"a{n}", "raw_ai", text(n) + " delve", generator_family="gpt")
        for n in range(30, 60)
    ]
    humans = [
        synthetic.row(f"c{n}", f"c{n}", "human", f"{text(n)} {words(1)[n % 99]}") for n in range(100, 400)
    ]
    release = synthetic.write_release(tmp_path / "v1", {"train": rows, "dev": rows, "calibration": humans})
    train(release, load_config(base="tfidf"), tmp_path / "model")
    score(tmp_path / "model", release, tmp_path / "own.csv", ["calibration"])
    calibrate(release, tmp_path / "own.csv").save(tmp_path / "model" / "policy.json")
    return tmp_path / "model"


def test_rows_that_the_detector_saw_are_named_and_in_no_figure(model, synthetic, tmp_path):
    bench = {"source_family": "bench"}
    rows = [
        synthetic.row("copy", "g", "human", text(1).title(), **bench),
        synthetic.row("its draft", "g", "raw_ai", text(500), generator_family="gpt", **bench),
        synthetic.row("known model", "h", "raw_ai", text(501) + " delve", generator_family="gpt", **bench),
        synthetic.row("new model", "i", "raw_ai", text(502), generator_family="qwen", **bench),
        synthetic.row("new source", "j", "human", text(503), source_family="elsewhere"),
    ]
    other = synthetic.write_release(tmp_path / "other", {"test": rows})
    score(model, other, tmp_path / "other.csv")
    result = evaluate(other, tmp_path / "other.csv", model, draws=100)
    assert result.seen_in_training == ["copy", "its draft"] and result.overall.rows == 3
    assert set(result.by("track")) == {"seen", "unseen_generator", "unseen_source"}
    assert any('"copy"' in note for note in result.notes)


def test_a_benchmark_that_was_all_trained_on_is_refused(model, synthetic, tmp_path):
    rows = [synthetic.row(f"t{n}", f"t{n}", ("human", "raw_ai")[n > 29], text(n)) for n in range(25, 35)]
    other = synthetic.write_release(tmp_path / "other", {"test": rows})
    score(model, other, tmp_path / "other.csv")
    with pytest.raises(InputError, match="trained on all 10"):
        evaluate(other, tmp_path / "other.csv", model)


def test_fingerprints_hold_no_text_and_no_path(model, tmp_path):
    stored = Fingerprints.read(model / "fingerprints.parquet")
    content = f"{stored.sketches.to_pylist()} {stored.families}"
    assert str(tmp_path) not in content and not any(word in content for word in words(1) if len(word) > 6)
