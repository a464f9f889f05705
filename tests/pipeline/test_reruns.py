"""A rerun that reuses the last build's work, with text on disk, gives what a fresh build in memory gives."""

import os
import resource
import shutil
import signal
from contextlib import contextmanager
from random import Random

import pytest
from project import Project
from standin import prose, reword

import corpus
from corpus import caching, long_columns, parallel, scratch
from corpus.build import Progress, edits, pipeline
from corpus.catalog import connect, fetching
from corpus.errors import StorageError
from corpus.gates import final_texts, long_documents
from corpus.scratch import ScratchSpace

TABLES = ("rejections", "near_duplicates", "links", "inputs", "facts")


class Notes(Progress):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(message)


@contextmanager
def as_if_large():
    """Small texts take the ways that large corpora take: scratch files, many blocks, and the cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scratch, "MEMORY_BYTES", 0)
        patch.setattr(caching, "WORTH_KEEPING_BYTES", 0)
        patch.setattr(long_columns, "BLOCK_BYTES", 5000)
        patch.setattr(long_columns, "SHARED_BYTES", 1500)
        yield


@pytest.fixture
def large():
    with as_if_large():
        yield


def contents(project):
    """All that a build stores, with the texts in the order that a release gets them in."""
    with connect(project.folder) as connection:
        texts = fetching.texts(connection, ScratchSpace(project.folder), "true").to_pylist()
        spans = connection.sql("FROM spans ORDER BY ALL").fetchall()
        return texts, spans, [connection.sql(f"FROM store.{name}").fetchall() for name in TABLES]


def cache_files(project):
    return sorted(file for file in (project.folder / caching.CACHE_FOLDER).glob("*/**/*") if file.is_file())


def new_rows(random, earlier):
    """A group: a human text that may be marked up, long, short or taken from another, and maybe machines' texts."""
    name = f"{random.random():.9f}"
    other = random.choice(earlier)["text"] if earlier else prose("first")
    text = random.choice(
        [
            prose(name),
            prose(name),
            f"# Posted by Ann\n\n**{prose(name)}** Write to ann@example.org.",
            prose(name, 330),
            "Too short.",
            other,
            other[: len(other) // 2],
            reword(other, name, 0.05),
        ]
    )
    rows = [{"id": name, "group": name, "provenance": "human", "text": text}]
    if random.random() < 0.3:
        reply = random.choice(
            [f"Sure! Here is the text:\n\n{prose(name + 'ai')}", "I cannot help with that."]
        )
        draft = {"id": f"{name}d", "group": name, "provenance": "raw_ai", "generator": "gpt-4", "text": reply}
        attack = {
            "id": f"{name}p",
            "parent": draft["id"],
            "provenance": "rewritten_ai",
            "method": "whitespace",
        }
        rows += [draft, draft | attack | {"text": reply.replace(" a", "  a")}]
    if random.random() < 0.3:
        edit = {"id": f"{name}e", "parent": name, "provenance": "ai_edited_human", "rewriter": "gpt-4"}
        rows.append(rows[0] | edit | {"text": reword(text, name, 0.1)})
    return rows


def change(random, sources, settings):
    """One of the things that a curator does between two builds."""
    name = random.choice(sorted(sources))
    rows = sources[name]
    row = random.choice(rows)
    kind = random.randrange(7)
    if kind == 0:
        rows.remove(row)
    elif kind == 1:
        row["text"] = reword(row["text"], random.random(), 0.3)
    elif kind == 2:
        row["author"] = random.choice("ab")
    elif kind == 3:
        random.shuffle(rows)
    elif kind == 4:
        options = [
            {"strip": ["Posted by \\w+"]},
            {"mask_contacts": True},
            {"markup": "none"},
            {"max_words": 100},
        ]
        settings[name] = random.choice(options)
    else:
        place = random.choice([len(rows), random.randrange(len(rows))])
        rows[place:place] = new_rows(random, [row for rows in sources.values() for row in rows])


@pytest.mark.parametrize("seed", range(2))
def test_a_rerun_equals_a_fresh_build(tmp_path, seed):
    random = Random(seed)
    sources = {"a": [], "b": []}
    for _ in range(20):
        for rows in sources.values():
            rows += new_rows(random, sources["a"])
    settings = {name: {} for name in sources}
    rerun = Project(tmp_path / "rerun")
    for turn in range(4):
        fresh = Project(tmp_path / f"fresh{turn}")
        for project in (rerun, fresh):
            for name, rows in sources.items():
                project.source(name, rows, **{"max_words": 150} | settings[name])
        with as_if_large():
            summary = rerun.build()
        assert fresh.build() == summary
        assert contents(rerun) == contents(fresh)
        for _ in range(5):
            change(random, sources, settings)
        # The search finds a shorter text from the longer one, so these make it look at old texts again.
        for number, row in enumerate(random.sample(sources["a"], 3)):
            sources["b"].append({"id": f"excerpt {turn} {number}", "text": row["text"][:-40]})


def test_a_rerun_works_only_on_new_rows_and_leaves_the_others_in_place(project, large, monkeypatch):
    rows = [{"id": number, "text": prose(number, 330 if number < 3 else 80)} for number in range(30)]
    project.source("a", rows, max_words=150).build()
    places = project.sql("SELECT id, rowid FROM store.texts")
    treated = []
    canonical_array = final_texts.canonical_array

    def watched(texts, markup):
        treated.extend(texts.to_pylist())
        return canonical_array(texts, markup)

    monkeypatch.setattr(final_texts, "canonical_array", watched)
    monkeypatch.delattr(long_documents, "cut_document")
    project.source("a", [{"id": "new", "text": prose("new")}, *rows], max_words=150).build()
    assert treated == [prose("new")]
    assert set(places) < set(project.sql("SELECT id, rowid FROM store.texts"))


def edited_pairs(count):
    rows = [{"id": str(number), "provenance": "human", "text": prose(number)} for number in range(count)]
    for row in rows[:]:
        edit = {"id": f"{row['id']}e", "parent": row["id"], "provenance": "ai_edited_human"}
        rows.append(edit | {"text": f"Sure! Here is the text:\n\n{reword(row['text'], row['id'], 0.1)}"})
    return rows


def test_a_rerun_aligns_only_new_edits_and_those_whose_parent_has_changed(project, large, monkeypatch):
    project.source("a", edited_pairs(10)).build()
    aligned = []
    monkeypatch.setattr(edits, "spans", lambda text, parent: aligned.append(parent) or [])
    rows = edited_pairs(11)
    rows[0]["text"] += " One more sentence."
    project.source("a", rows).build()
    assert sorted(aligned) == sorted([rows[0]["text"], prose(10)])


def test_a_release_has_the_spans_of_its_own_rows_in_order(project, large):
    rows = [row | {"license": "CC BY-NC 4.0" if "0" in row["id"] else "CC0"} for row in edited_pairs(10)]
    project.source("a", rows).build()
    release = project.freeze(exclude_licenses="non-commercial")
    expected = project.sql(
        """SELECT spans.* FROM spans JOIN texts ON id = text_id WHERE license = 'CC0'
        ORDER BY text_id, text_start, parent_start"""
    )
    assert 0 < len(expected) < project.column("SELECT count(*) FROM spans")[0]
    assert [tuple(span.values()) for span in release.spans().to_pylist()] == list(map(tuple, expected))


def test_worker_processes_clean_and_align_as_the_build_itself_does(tmp_path, large, monkeypatch):
    alone = Project(tmp_path / "alone").source("a", edited_pairs(10))
    alone.build()
    monkeypatch.setattr(parallel, "WORTH_A_PROCESS_BYTES", 0)
    monkeypatch.setattr(parallel.pa, "cpu_count", lambda: 2)
    # Only the workers, which import the program anew, can do the work now.
    monkeypatch.delattr(edits, "spans")
    monkeypatch.delattr(final_texts, "clean")
    helped = Project(tmp_path / "helped").source("a", edited_pairs(10))
    helped.build()
    assert contents(helped) == contents(alone)


def test_a_damaged_cache_or_an_altered_catalog_costs_only_time(project, large):
    project.source("a", [{"id": number, "text": f"**{prose(number)}**"} for number in range(40)]).build()
    expected = contents(project)
    files = cache_files(project)
    for file in files[::2]:
        data = bytearray(file.read_bytes())
        data[len(data) // 2] ^= 1
        file.write_bytes(data)
    for file in files[1::4]:
        file.write_bytes(b"")
    with connect(project.folder, write=True) as connection:
        connection.execute(
            """UPDATE store.texts SET text = upper(text) WHERE source_id = '1';
            UPDATE store.texts SET raw_text = NULL WHERE source_id = '2';
            UPDATE store.texts SET url = 'somewhere' WHERE source_id = '3';
            UPDATE store.texts SET split = NULL, words = 1 WHERE source_id = '4';
            INSERT INTO store.texts FROM store.texts WHERE source_id = '5';
            DELETE FROM store.texts WHERE source_id = '6'"""
        )
    project.build()
    assert contents(project) == expected

    shutil.rmtree(project.folder / caching.CACHE_FOLDER)
    (project.folder / caching.CACHE_FOLDER).write_text("not a folder")
    project.build()
    assert contents(project) == expected


def test_the_cache_keeps_no_text_that_has_left_the_sources(project, large):
    def cached(word):
        return any(word.encode() in file.read_bytes() for file in cache_files(project))

    rows = [{"id": word, "text": f"**{word}** {prose(word)}"} for word in ("Stays", "Withdrawn", "Stripped")]
    project.source("b", [{"text": f"**Dropped** {prose('b')}"}]).source("a", rows).build()
    assert all(map(cached, ["Stays", "Withdrawn", "Stripped", "Dropped"]))
    project.recipe["sources"].clear()
    project.source("a", rows[::2], strip=["Stripped"]).build()
    assert cached("Stays")
    assert not any(map(cached, ["Withdrawn", "Stripped", "Dropped"]))


def test_an_unchanged_project_is_not_built_again(project, large, monkeypatch):
    rows = [{"id": number, "text": prose(number), "unused": 1} for number in range(10)]
    first = Notes()
    summary = project.source("a", rows).build(progress=first)
    builds = []
    take_in = pipeline.take_in
    monkeypatch.setattr(pipeline, "take_in", lambda *arguments: builds.append(1) or take_in(*arguments))
    again = Notes()
    assert project.build(progress=again) == summary
    assert again.notes == first.notes != []
    assert builds == []

    # An edit that leaves the file's size and time as they were.
    file = project.folder / "a.jsonl"
    status = file.stat()
    file.write_text(file.read_text().replace('"id": 0', '"id": 1'))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert set(project.build().rejections[0].values()) >= {"id_conflict", 2}
    corpus.strike(project.column("SELECT id FROM texts")[0], project.folder, reason="withdrawn")
    project.build()
    project.recipe["seed"] += 1
    project.build()
    (project.folder / "catalog.duckdb").unlink()
    project.build()
    project.build()
    assert len(builds) == 4
    assert project.column("SELECT count(*) FROM texts") == [7]


def test_other_code_does_not_use_the_cache(project, large, monkeypatch):
    project.source("a", 5).build()
    before = cache_files(project)
    monkeypatch.setattr(caching, "program_digest", lambda: "another")
    project.build()
    assert cache_files(project)
    assert not any(file.exists() for file in before)


def test_a_dry_run_leaves_nothing_and_a_full_disk_is_a_clear_error(project, large):
    project.source("a", 20).save()
    before = set(project.folder.rglob("*"))
    project.build(dry_run=True)
    assert set(project.folder.rglob("*")) == before

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(StorageError, match=r"Cannot write working files in .* Free some"):
            project.build()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert sum(entry["texts"] for entry in project.build().texts) == 20
