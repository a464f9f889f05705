import re
import tomllib
from importlib.resources import files

import pytest

from corpus import thai
from corpus.checking.wording import coverage, headline
from corpus.eval.thresholds.policy import DECISIONS, Bucket, KindOfText, LeftOut, Policy
from corpus.models.verdicts import ANSWERS

THRESHOLDS = {"languages": ("en",), "threshold": 1, "inconclusive_threshold": 0}
POLICY = Policy(
    fpr=0.01,
    model_hash="m",
    text_rules=thai.TEXT_RULES,
    release="v1",
    release_sha256="",
    buckets=(Bucket(humans=1200, min_words=40, shortest=90, longest=400, **THRESHOLDS),),
)
KINDS = (
    KindOfText(name="news", humans=500, guaranteed=True, **THRESHOLDS),
    KindOfText(name="poem", humans=9, guaranteed=False, **THRESHOLDS),
)


def test_thai_has_every_phrase_that_english_has_with_the_same_blanks():
    def blanks(words):
        if isinstance(words, str):
            return set(re.findall(r"{\w+}", words))
        return {key: blanks(value) for key, value in words.items()}

    words = tomllib.loads(files("corpus.checking").joinpath("wording.toml").read_text(encoding="utf-8"))
    assert blanks(words["th"]) == blanks(words["en"])
    assert set(words["en"]["meaning"]) == set(DECISIONS)
    assert all(headline(decision).lower() == answer.lower() for decision, answer in ANSWERS.items())


@pytest.mark.parametrize(
    ("changes", "text", "said"),
    [
        ({}, ("en", 100), "1,200 texts by people.* at most 1 in 100"),
        ({"fpr": 0.005}, ("en", 100), "at most 5 in 1,000"),
        ({"fpr": 0.07}, ("en", 100), "at most 7 in 100"),
        ({"method": "expected"}, ("en", 100), "too few for a firm limit.* about 1 in 100"),
        ({"kinds": KINDS}, ("en", 100, "news"), '"news".* 500 texts of that kind'),
        ({"kinds": KINDS}, ("en", 100, "poem"), "too few texts of that kind"),
        ({"kinds": KINDS}, ("en", 100, "student_essay"), '^The text reads as "student essay"'),
        ({"left_out": (LeftOut(source="s", humans=200, flagged=17),)}, ("en", 100), "9 in 100 of the texts"),
    ],
)
def test_a_claim_says_how_often_and_about_whom(changes, text, said):
    assert re.search(said, coverage(POLICY.model_copy(update=changes), *text))


@pytest.mark.parametrize(
    ("changes", "text", "said"),
    [
        ({}, ("en", 10), "at least 40 words"),
        ({}, ("th", 100), "not checked on text in this language"),
        ({}, ("en", 600), "much longer"),
        ({}, ("en", 60), "much shorter"),
        ({"method": "global"}, ("en", 100), "Nothing is known"),
        ({"text_rules": "1"}, ("en", 100), "recalibrated"),
    ],
)
def test_a_text_outside_the_claim_is_given_no_rate(changes, text, said):
    words = coverage(POLICY.model_copy(update=changes), *text)
    assert said in words and " in 100" not in words
