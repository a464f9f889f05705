from pathlib import Path

import pytest

from corpus.errors import InputError
from corpus.models import load_config, train
from corpus.models.detectors.detector import ai_index
from corpus.models.training.config import preset_names

STAND_INS = {"ettin": "modernbert", "thai": "xlm-roberta", "sentences": "deberta-v2"}


@pytest.mark.parametrize("preset", sorted(set(preset_names()) - {"frozen", "small"}))
def test_every_preset_trains_its_architecture(preset, release, tiny, tfidf, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    base = tiny(STAND_INS.get(preset.partition("-")[0], "roberta"))
    teacher = str(tfidf) if preset.endswith("m") else None
    config = load_config(
        preset=preset, base=base, teacher=teacher, max_steps=2, evaluations=1, precision="fp32"
    )
    assert train(release, config, tmp_path / "out").training["steps"] == 2


def test_a_student_preset_asks_for_its_teacher():
    with pytest.raises(InputError, match="--teacher"):
        load_config(preset="ettin-68m")


def test_a_file_goes_over_a_preset_and_options_over_both(tmp_path):
    (tmp_path / "c.toml").write_bytes(
        'seed = 1\r\nrevision = "abc"\r\n[lora]\r\nrank = 4\r\n'.encode("utf-16")
    )
    config = load_config(tmp_path / "c.toml", "sentences", seed=2, base="other")
    assert (config.seed, config.lora.rank, config.lora.alpha, config.tune) == (2, 4, 32, "lora")
    assert (config.base, config.revision) == ("other", None)


def test_a_revision_in_a_file_pins_the_base_named_beside_it(tmp_path):
    (tmp_path / "c.toml").write_text('revision = "abc"\nai_label = "LABEL_0"')
    config = load_config(tmp_path / "c.toml", base="someone/detector")
    assert (config.revision, config.ai_label) == ("abc", "LABEL_0")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tune": "all"}, "--base"),
        ({"preset": "draft"}, "Use one of: draftmark"),
        ({"base": "x", "learning_rat": 1}, 'Did you mean "learning_rate"'),
        ({"base": "x", "head": "sentence"}, 'labels = "any_ai"'),
        ({"base": "x", "max_tokens": 4096}, "512"),
    ],
)
def test_a_wrong_setting_names_its_mend(settings, message):
    with pytest.raises(InputError, match=message):
        load_config(**settings)


@pytest.mark.parametrize(
    ("names", "index"),
    [
        (["Fake", "Real"], 0),
        (["Human", "ChatGPT"], 1),
        (["machine-generated", "human-generated"], 0),
        (["not_ai", "ai"], 1),
        (["other", "human"], 0),
        (["human", "ai_edited_human", "ai"], 2),
    ],
)
def test_the_ai_label_is_read_from_its_name(names, index):
    assert ai_index("model", dict(enumerate(names))) == index


def test_the_studys_configs_are_valid():
    folder = Path(__file__).parents[2] / "benchmarks" / "detectors"
    assert len([load_config(path) for path in folder.glob("*.train.toml")]) >= 1
