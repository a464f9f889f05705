import pytest

from corpus.errors import InputError
from corpus.eval.metrics.sentences import read_sentences
from corpus.releases import open_release
from corpus.rewriters.alignment import spans

ORIGINAL = "The river rose at night. Nobody in the old town slept. Boats came at dawn. We left by noon."


def edit(study, parent, text, provenance="ai_edited_human", **columns):
    (row,) = study.add("test", provenance, [0.7], text=text, parent_id=parent["id"], **columns)
    study.spans += [span._asdict() | {"text_id": row["id"]} for span in spans(text, parent["text"])]
    return row


@pytest.fixture
def human(study):
    return study.add("test", "human", [0.1], text=ORIGINAL)[0]


def traced(study):
    table = read_sentences(open_release(study.release()), "test")
    return [(row["labels"], row["origins"]) for row in table.to_pylist()]


def test_labels_accumulate_along_the_chain(study, human):
    first = edit(study, human, ORIGINAL.replace("rose", "climbed"))
    edit(study, first, first["text"].replace("came", "arrived"))
    study.rows.reverse()
    assert traced(study) == [(labels, [0, 1, 2, 3]) for labels in ([1, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 0])]


@pytest.mark.parametrize(
    ("old", "new", "labels", "origins"),
    [
        (" Boats", " It was cold. Boats", [0, 0, 1, 0, 0], [0, 1, -1, 2, 3]),
        (" We left by noon.", "", [0, 0, 0], [0, 1, 2]),
        (" old", "", [0, 1, 0, 0], [0, 1, 2, 3]),
        (" Boats came at dawn.", "", [0, 0, 0], [0, 1, 3]),
        ("The river rose at night. ", "", [0, 0, 0], [1, 2, 3]),
        ("town slept.", "town rested. Sleep was impossible.", [0, 1, 1, 0, 0], [0, 1, 1, 2, 3]),
        ("at night. Nobody", "at night, and nobody", [1, 0, 0], [1, 2, 3]),
    ],
)
def test_edit_marks_its_own_sentences_only(study, human, old, new, labels, origins):
    edit(study, human, ORIGINAL.replace(old, new))
    assert traced(study)[1] == (labels, origins)


def test_perturbation_changes_no_label(study, human):
    first = edit(study, human, ORIGINAL.replace("rose", "climbed"))
    edit(study, first, first["text"].replace("Boats", "Boots"), perturbed=True)
    assert traced(study)[2][0] == [1, 0, 0, 0]


def test_ai_origin_is_all_machine_and_an_untraceable_edit_has_no_labels(study):
    study.add("test", "raw_ai", [0.9], text=ORIGINAL)
    study.add("test", "ai_edited_human", [0.9], text=ORIGINAL)
    assert traced(study) == [([1] * 4, [-1] * 4), (None, None)]


def test_partly_edited_texts_expose_a_detector_that_scores_whole_texts(study, human):
    study.calibration()
    human["sentence_scores"] = [0.1] * 4
    study.add("test", "raw_ai", [0.9], text=ORIGINAL, sentence_scores=[0.9] * 4)
    partly = edit(study, human, ORIGINAL.replace("rose", "climbed"), method="trajectory_v1")
    partly["sentence_scores"] = [0.3] * 4
    pooled, part, version = study.evaluate().sentences.slices
    assert (pooled.sentences, pooled.recall.value, pooled.fpr.value) == (12, 0.8, 0)
    assert pooled.auroc > 0.95 and part.auroc == part.auroc_within_text == 0.5
    assert version.name == "partly edited: trajectory_v1"
    for row in [human, *study.rows[-2:]]:
        row["sentence_scores"] = [score - 0.5 for score in row["sentence_scores"]]
    assert study.evaluate().sentences.slices[0] == pooled
    partly["sentence_scores"] = [0.3] * 3
    with pytest.raises(InputError, match=f'"{partly["id"]}" are too many or too few'):
        study.evaluate()
