"""These run a real multilingual model. The texts were written by a model for these tests."""

import pyarrow as pa
import pytest

from corpus.errors import InputError
from corpus.recipe import Similarity
from corpus.splits.similarity import find_matches, find_pairs

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SETTINGS = Similarity(paraphrase_model=MODEL, paraphrase_cosine=0.7)
TEXTS = [
    "Heavy rain flooded the streets of the capital on Monday, and many schools had to close.",
    "The central bank left interest rates unchanged, saying that inflation was slowing.",
    "On Monday a downpour put the capital's roads under water, forcing lots of schools to shut.",
    "ฝนตกหนักทำให้น้ำท่วมถนนในเมืองหลวงเมื่อวันจันทร์ และโรงเรียนหลายแห่งต้องปิด",
    "THE CENTRAL BANK LEFT INTEREST RATES UNCHANGED, saying that inflation was slowing!",
]


def test_paraphrase_and_translation_link_only_with_the_check():
    texts = pa.chunked_array([TEXTS])
    assert find_pairs(texts, Similarity()).pairs.select(["a", "b"]).to_pylist() == [{"a": 1, "b": 4}]
    pairs = {(pair["a"], pair["b"]): pair for pair in find_pairs(texts, SETTINGS).pairs.to_pylist()}
    assert set(pairs) == {(0, 2), (0, 3), (2, 3), (1, 4)}
    assert pairs[0, 2]["cosine"] >= 0.7
    assert pairs[0, 2]["containment"] == 0
    assert pairs[1, 4]["cosine"] is None


def test_paraphrase_of_a_reference_matches():
    pairs = find_matches(pa.chunked_array([TEXTS[:2]]), pa.chunked_array([TEXTS[2:4]]), SETTINGS)
    assert pairs.select(["a", "b"]).to_pylist() == [{"a": 0, "b": 0}, {"a": 0, "b": 1}]


def test_crowd_of_paraphrases_keeps_few_pairs():
    texts = [f"{TEXTS[0]} {number}" for number in range(80)]
    pairs = find_pairs(pa.chunked_array([texts]), SETTINGS).pairs
    assert {*pairs["a"].to_pylist(), *pairs["b"].to_pylist()} == set(range(80))
    assert len(pairs) < 80 * 79 / 4


def test_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(InputError, match="did not load"):
        find_pairs(pa.chunked_array([TEXTS]), Similarity(paraphrase_model=str(tmp_path)))
