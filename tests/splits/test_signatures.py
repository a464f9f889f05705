import pyarrow as pa
import pytest
from datasketch import MinHash, MinHashLSH

from corpus.splits.signatures import as_minhash, shingle_hash, signatures
from corpus.thai.key import matching_key

COUNTING = " ".join(f"word{number * number}" for number in range(200))
TEXTS = [COUNTING, COUNTING[:1500], "ฝนตกหนักในกรุงเทพมหานครตั้งแต่เช้า ทำให้น้ำท่วมหลายพื้นที่", "short", None]


def shingles(text):
    key = matching_key(text or "")
    return {key[start : start + 16] for start in range(len(key) - 15)}


@pytest.mark.parametrize(("num_perm", "seed"), [(128, 1), (37, 9)])
def test_signatures_are_what_datasketch_computes(num_perm, seed):
    for text, signature in zip(
        TEXTS, signatures(pa.chunked_array([TEXTS]), None, num_perm, seed), strict=True
    ):
        expected = MinHash(num_perm, seed, hashfunc=shingle_hash)
        expected.update_batch(shingles(text))
        assert as_minhash(signature, seed) == expected


def test_signatures_estimate_jaccard_and_fill_an_index():
    whole, part, thai, *_ = map(as_minhash, signatures(pa.chunked_array([TEXTS]), num_perm=512))
    assert whole.jaccard(part) == pytest.approx(len(shingles(TEXTS[1])) / len(shingles(TEXTS[0])), abs=0.06)
    index = MinHashLSH(threshold=0.5, num_perm=512)
    index.insert("whole", whole)
    index.insert("thai", thai)
    assert index.query(part) == ["whole"]
