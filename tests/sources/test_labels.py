import pytest

from corpus.errors import InputError


def table(column, *values):
    return [{"text": f"Text {number}.", column: value} for number, value in enumerate(values)]


@pytest.fixture
def tree(tmp_path, read):
    def run(*files, **keys):
        for number, name in enumerate(files):
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("text\n" * name.endswith(".csv") + f"Text {number}.\n")
        return read(path="data", **keys)

    return run


@pytest.mark.parametrize(
    ("column", "human", "machine"),
    [("label", "human", "ai"), ("Class", "Human-written", "AI-Generated"), ("source", "Human", "LLM")],
)
def test_column_that_names_classes_is_read_as_if_it_were_mapped(read, column, human, machine):
    rows = table(column, human, machine, human)
    found = read(rows)
    assert found.values("provenance") == ["human", "raw_ai", "human"]
    assert found.rows == read(rows, columns={"provenance": column}).rows


def test_label_is_found_though_its_first_thousands_of_rows_are_human(read):
    found = read(table("label", *["human"] * 25_000, "ai"), limit=25_001).result.rows
    assert found["provenance"].to_pylist().count("raw_ai") == 1


def test_row_with_a_blank_label_is_not_taken_for_human(read):
    found = read(table("label", "human", "ai", "ai", ""))
    assert (found.values("provenance"), found.counts) == (
        ["human", "raw_ai", "raw_ai"],
        {"bad_provenance": 1},
    )


@pytest.mark.parametrize(
    ("column", "values", "mend"),
    [
        ("label", [0, 1], '"0" = "<human or raw_ai>"'),
        ("target", [True, False], 'provenance = "target"'),
        ("label", ["real", "fake"], '"real" = "human"'),
        ("label", ["human", "ai", "mixed"], '"mixed" = "<human or raw_ai>"'),
        ("who", ["student", "ChatGPT"], '"ChatGPT" = "raw_ai", "student" = "human"'),
        ("model", ["gpt-4o", "claude-3-opus"], 'generator = "model"'),
    ],
)
def test_column_that_hints_at_classes_is_refused_until_the_recipe_says(read, column, values, mend):
    with pytest.raises(InputError, match=mend):
        read(table(column, *values))
    assert set(read(table(column, *values), provenance="human").values("provenance")) == {"human"}


def test_numbers_are_mapped_however_they_were_saved(read):
    keys = {"columns": {"provenance": "label"}, "classes": {"0": "human", "1": "raw_ai"}}
    assert read("text,label\na,0.0\nb,1.0\n", "a.csv", **keys).values("provenance") == ["human", "raw_ai"]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("label", [0, 1, 2, 3, 4]),
        ("label", ["positive", "negative"]),
        ("label", ["AI", "Databases", "Networks"]),
        ("subject", ["Human Resources", "Machine Learning", "Real Estate"]),
        ("label", ["human"]),
    ],
)
def test_other_labels_leave_the_rows_human(read, column, values):
    assert set(read(table(column, *values)).values("provenance")) == {"human"}


def test_where_that_chooses_a_label_settles_it(read):
    assert read(table("label", 0, 1), where="label = 0").values("provenance") == ["human"]


@pytest.mark.parametrize(
    "files",
    [
        ("AI/a.txt", "Human/machine.txt"),
        ("test/ai_generated/news/a.txt", "train/human/news/a.txt"),
        ("ai/a.csv", "human/a.csv"),
        ("ai.csv", "human.csv"),
        ("ai_1.txt", "human_1.txt"),
    ],
)
def test_names_of_folders_or_files_give_the_class(tree, files):
    assert tree(*files).values("provenance") == ["raw_ai", "human"]


def test_folder_named_after_a_model_needs_classes_and_gives_the_generator(tree):
    with pytest.raises(InputError, match='"gpt-4o" = "raw_ai"'):
        tree("gpt-4o/a.txt", "human/a.txt")
    found = tree(classes={"gpt-4o": "raw_ai"})
    assert found.values("provenance", "generator") == [("raw_ai", "gpt-4o"), ("human", None)]


def test_file_outside_the_labelled_folders_is_not_taken_for_human(tree):
    assert tree("ai/a.txt", "human/a.txt", "other/a.txt").counts == {"bad_provenance": 1}


@pytest.mark.parametrize("files", [("ai/a.txt", "ai/b.txt"), ("ai/a.txt", "biology/a.txt")])
def test_folder_that_may_be_a_subject_is_refused_until_the_recipe_says(tree, files):
    with pytest.raises(InputError, match="AI text"):
        tree(*files)
    assert tree(provenance="human").values("provenance") == ["human", "human"]
