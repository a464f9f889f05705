from collections import Counter

import numpy as np
import pytest

from corpus.errors import InputError
from corpus.models import load_config
from corpus.models.training.examples import draw_epoch, read_rows
from corpus.releases import open_release


def labels_by_id(rows):
    return dict(zip(rows.table["id"].to_pylist(), rows.labels, strict=True))


@pytest.fixture
def rows_of(synthetic, tmp_path):
    def read(rows, **settings):
        release = open_release(synthetic.write_release(tmp_path / "r", {"train": rows}))
        config = load_config(**{"base": "any"} | settings)
        return read_rows(release, "train", config), config

    return read


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("origin", [0, 0, None, 1, 1]), ("any_ai", [0, 1, 1, 1, 1]), ("ternary", [0, 1, 1, 2, 2])],
)
def test_labels_follow_the_policy_and_light_edits_add_up(release, policy, expected):
    found = labels_by_id(read_rows(open_release(release), "train", load_config(base="any", labels=policy)))
    assert [found.get(f"train0-{name}") for name in ("0", "1", "2", "ai", "re")] == expected


def test_an_edit_of_unknown_strength_is_not_taught_as_human(rows_of, synthetic):
    rows, _ = rows_of(
        [synthetic.row(kind, "g", kind, "Text.") for kind in ("human", "ai_edited_human", "raw_ai")]
    )
    assert labels_by_id(rows) == {"human": 0, "raw_ai": 1}


@pytest.mark.parametrize("split", ["calibration", "test"])
def test_training_rows_never_come_from_the_held_splits(release, split):
    with pytest.raises(InputError, match="reads only train and dev"):
        read_rows(open_release(release), split, load_config(base="any"))


def test_a_missing_class_is_named(rows_of, synthetic):
    with pytest.raises(InputError, match="has no ai rows"):
        rows_of([synthetic.row("h", "g", "human", "Text.")])


def test_classes_and_groups_are_drawn_equally_and_cohorts_by_weight(rows_of, synthetic):
    table = [synthetic.row(f"h{n}", f"h{n}", "human", "Text.", domain=f"d{n}") for n in range(3)]
    table += [synthetic.row(f"a{n}", "large" if n else "small", "raw_ai", "Text.") for n in range(11)]
    rows, config = rows_of(table, cohorts=[{"name": "heavy", "where": "domain = 'd0'", "weight": 2}])
    drawn = Counter(table[draw.row]["group_id"] for draw in draw_epoch(rows, config, 0, 400))
    assert drawn == pytest.approx({"h0": 100, "h1": 50, "h2": 50, "large": 100, "small": 100}, abs=1)


def test_repeated_draws_read_different_parts_of_a_text(rows_of, synthetic):
    rows, config = rows_of([synthetic.row(kind, "g", kind, "Text.") for kind in ("human", "raw_ai")])
    positions = sorted(draw.position for draw in draw_epoch(rows, config, 0, 8) if draw.row == 0)
    assert np.diff(positions) == pytest.approx([0.25] * 3)


def test_draftmark_weighs_each_text_once_by_its_cohort(rows_of, synthetic):
    cases = {
        "learner": ("human", {"source_family": "learner"}, 1.45),
        "other": ("human", {}, 1.0),
        "draft": ("raw_ai", {"source_family": "learner"}, 1.0),
        "decoder": ("rewritten_ai", {"rewriter_model_family": "qwen"}, 1.3),
        "seq2seq": ("rewritten_ai", {"rewriter_model_family": "flan-t5", "method": "paraphrase"}, 0.9),
        "dipper": ("rewritten_ai", {"rewriter_family": "dipper"}, 0.9),
        "by hand": ("rewritten_ai", {"method": "human_edit"}, 1.0),
    }
    table = [synthetic.row(name, "g", kind, "Text.", **more) for name, (kind, more, _) in cases.items()]
    rows, config = rows_of(table, preset="draftmark")
    draws = sorted(draw_epoch(rows, config, 0, len(rows)), key=lambda draw: draw.row)
    assert [draw.weight for draw in draws] == [weight for _, _, weight in cases.values()]


@pytest.mark.parametrize("where", ["colour = 'red'", "(SELECT count(*) FROM '{release}/test.parquet') > 0"])
def test_a_cohort_sees_its_rows_and_nothing_else(release, where):
    config = load_config(
        base="any", cohorts=[{"name": "x", "where": where.format(release=release), "weight": 2}]
    )
    with pytest.raises(InputError, match='cohort "x": where'):
        read_rows(open_release(release), "train", config)
