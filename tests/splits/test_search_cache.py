import numpy as np
import pytest
from splits.made_up import SETTINGS, THAI, Writer, column, ends

from corpus.errors import StorageError
from corpus.recipe import Similarity
from corpus.scratch import ScratchSpace
from corpus.splits.similarity import Boilerplate, find_matches, find_pairs, search, search_cache, sketches
from corpus.splits.similarity.search import CROWD
from corpus.thai.key import matching_key


class GrowingCorpus:
    """Rows of every kind that a search treats apart. Each kind is near the count at which that starts."""

    def __init__(self, seed):
        self.writer = writer = Writer(seed)
        self.footers = [writer.text(45), writer.text(70, THAI)]
        self.originals = [writer.text(80) for _ in range(3)]
        self.rows = []
        self.add(150, self.unrelated)
        self.add(26, lambda: self.page(0))
        self.add(60, lambda: self.page(1))
        self.add(25, lambda: writer.changed(self.originals[0], 0.03))
        self.add(CROWD, lambda: writer.changed(self.originals[1], 0.03))
        self.add(200, lambda: writer.changed(self.originals[2], writer.uniform(0.05, 0.3)))
        self.add(80, self.derived)

    def add(self, count, make):
        for _ in range(count):
            row = {"text": make(), "group": self.writer.randrange(3000), "split": -1}
            self.rows.insert(self.writer.randint(0, len(self.rows)), row)

    def unrelated(self):
        return self.writer.text(self.writer.choice([0, 2, 10, 60, 60, 200]))

    def page(self, site):
        return f"{self.writer.text(self.writer.randint(25, 60))} {self.footers[site]}"

    def derived(self):
        text = self.writer.choice(self.rows)["text"]
        kinds = [
            text,
            text.upper(),
            text[: len(text) // 3],
            self.writer.changed(text, 0.15),
            f"{text} {self.writer.text(150)}",
        ]
        return self.writer.choice(kinds)

    def change(self):
        writer = self.writer
        self.add(writer.randint(0, 12), self.derived)
        self.add(writer.randint(0, 4), lambda: self.page(0))
        self.add(writer.randint(0, 6), lambda: writer.changed(writer.choice(self.originals), 0.03))
        for _ in range(writer.choice([0, 0, 5, 60])):
            self.rows.remove(writer.choice(self.rows))
        if writer.random() < 0.3:
            for row in writer.sample(self.rows, 200):
                row["split"] = writer.randrange(3)

    def search(self, known, **options):
        splits = np.array([row["split"] for row in self.rows])
        groups = np.array([row["group"] for row in self.rows])
        texts = column([row["text"] for row in self.rows])
        return find_pairs(texts, SETTINGS, known, groups=groups, frozen=splits >= 0, splits=splits, **options)


@pytest.mark.parametrize("seed", range(5))
def test_search_with_a_cache_equals_a_fresh_one_after_any_change(seed, tmp_path):
    corpus = GrowingCorpus(seed)
    known = Boilerplate()
    for _ in range(8):
        learn = corpus.writer.random() < 0.8
        fresh = corpus.search(known, learn=learn)
        assert corpus.search(known, learn=learn, cache=tmp_path) == fresh
        wrong_entry = Boilerplate((matching_key(corpus.writer.choice(corpus.rows)["text"]),))
        known = corpus.writer.choice([Boilerplate(), fresh.boilerplate, known | wrong_entry])
        corpus.change()


@pytest.fixture
def texts():
    """Two hundred texts, and copies of the first twenty."""
    writer = Writer(0)
    originals = [writer.text(80) for _ in range(200)]
    return originals + [writer.changed(text, 0.05) for text in originals[:20]]


def pairs(texts, settings=SETTINGS, known=None, **options):
    return ends(find_pairs(column(texts), settings, known, **options).pairs)


def test_rerun_sketches_only_new_texts_and_searches_only_what_they_touch(texts, tmp_path, monkeypatch):
    pairs(texts, cache=tmp_path)
    sketched = []
    searched = []
    scan = search._scan

    def counting_summarise(located, rule):
        sketched.append(len(located.lengths))
        return sketches.summarise(located, rule)

    def counting_scan(searching, ranks, forest):
        searched.append(len(ranks))
        return scan(searching, ranks, forest)

    monkeypatch.setattr(search_cache, "summarise", counting_summarise)
    monkeypatch.setattr(search, "_scan", counting_scan)
    found = pairs([*texts, texts[100][:200]], cache=tmp_path)
    assert found == {(100, 220), *((row, 200 + row) for row in range(20))}
    assert sum(sketched) == 1
    assert sum(searched) == 2


def test_old_pair_follows_the_list_both_ways(texts, tmp_path):
    listed = Boilerplate((matching_key(texts[0]),))
    assert (0, 200) in pairs(texts, cache=tmp_path)
    assert (0, 200) not in pairs(texts, known=listed, cache=tmp_path)
    assert (0, 200) in pairs(texts, cache=tmp_path)


@pytest.mark.parametrize("settings", [Similarity(containment=0.9), Similarity(shingle=40)])
def test_cache_of_other_settings_is_not_used(texts, tmp_path, settings):
    pairs(texts, cache=tmp_path)
    assert find_pairs(column(texts), settings, cache=tmp_path) == find_pairs(column(texts), settings)


@pytest.mark.parametrize("name", ["search.npz", "probes.bin"])
def test_damaged_cache_changes_nothing(texts, tmp_path, name):
    expected = find_pairs(column(texts), SETTINGS, cache=tmp_path)
    random = np.random.default_rng(0)
    file = tmp_path / name
    size = file.stat().st_size
    damages = [
        lambda data: b"",
        lambda data: data[:1001],
        lambda data: data[:1024],
        lambda data: data + data[:512],
        lambda data: bytes(size),
        lambda data: data[512:] + data[:512],
    ]
    for at in random.integers(size - 600, size=10).tolist():
        damages.append(lambda data, at=at: data[:at] + random.bytes(600) + data[at + 600 :])
    for damage in damages:
        file.write_bytes(damage(file.read_bytes()))
        assert find_pairs(column(texts), SETTINGS, cache=tmp_path) == expected


def test_cache_that_cannot_be_written_changes_nothing(texts, tmp_path):
    (tmp_path / "file").touch()
    assert pairs(texts, cache=tmp_path / "file" / "cache") == pairs(texts)


def test_cache_keeps_no_sketch_of_a_text_that_has_gone(texts, tmp_path):
    pairs(texts[100:101], cache=tmp_path)
    sketch = (tmp_path / "probes.bin").read_bytes()
    pairs(texts, cache=tmp_path)
    assert sketch in (tmp_path / "probes.bin").read_bytes()
    pairs(texts[:100], cache=tmp_path)
    assert sketch not in (tmp_path / "probes.bin").read_bytes()
    assert pairs([], cache=tmp_path) == set()
    assert (tmp_path / "probes.bin").read_bytes() == b""


def test_sketches_on_disk_give_the_same_pairs_and_leave_no_file(texts, tmp_path, monkeypatch):
    monkeypatch.setattr(sketches, "MEMORY_BYTES", 0)
    scratch = ScratchSpace(tmp_path)
    assert pairs(texts, scratch=scratch) == pairs(texts)
    assert len(find_matches(column(texts[:200]), column(texts[200:]), SETTINGS, scratch=scratch)) == 20
    tmp_path.rmdir()
    with pytest.raises(StorageError, match="working files"):
        pairs(texts, scratch=scratch)
