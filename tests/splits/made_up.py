"""Made-up texts, and short ways to ask which of them are linked."""

import random

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from corpus.recipe import Similarity
from corpus.splits.similarity import find_pairs

SETTINGS = Similarity()
THAI = "กขคงจชดตถทนบปผพมยรลวสหอะาเแโไ"


class Writer(random.Random):
    """Random words: texts that share nothing unless a test makes them."""

    def text(self, words, letters="abcdefghijklmnopqrstuvwxyz"):
        return " ".join("".join(self.choices(letters, k=self.randint(3, 7))) for _ in range(words))

    def changed(self, text, share):
        words = text.split()
        for at in self.sample(range(len(words)), round(share * len(words))):
            words[at] = self.text(1)
        return " ".join(words)


def column(texts):
    return pa.chunked_array([texts], pa.large_string())


def ends(pairs):
    return set(zip(pairs["a"].to_pylist(), pairs["b"].to_pylist(), strict=True))


def linked(texts, boilerplate=None, settings=SETTINGS, **options):
    return ends(find_pairs(column(texts), settings, boilerplate, **options).pairs)


def clusters(count, pairs):
    a, b = np.array(sorted(pairs), int).reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(a)), (a, b)), (count, count)), directed=False)[
        1
    ].tolist()
