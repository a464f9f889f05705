import pytest
from standin import prose, thai_prose

from corpus.gates.passages import cut_document
from corpus.thai import canonical, count_words, language

HEAD = f"<html><head><style>{'p { color: red } ' * 200}</style></head>"


@pytest.mark.parametrize(
    "raw",
    [
        HEAD + "".join(f'<p class="{"long " * (n % 9) * 40}">{prose(n, 30)}</p>\n' for n in range(40)),
        "\n\n".join(
            f"**{prose(n, 10)}** [{prose(-n, 10)}](https://a.example/{'x' * n * 9})" for n in range(1, 60)
        ),
        "\n".join(f"<p>{thai_prose(n, 30)}</p>" for n in range(20)),
        "The same words come again and again. " * 100,
    ],
    ids=["html", "markdown", "thai", "repeats"],
)
def test_each_passage_has_its_own_part_of_what_arrived(raw):
    text = canonical(raw)
    row = {"id": "a", "group_id": "g", "document": "d", "text": text, "raw_text": raw}
    parts = list(cut_document(row | {"words": count_words(text), "language": language(text)}, 70))
    assert len(parts) > 5 and "".join(part["raw_text"] for part in parts) == raw
    assert [canonical(part["raw_text"]) for part in parts] == [part["text"] for part in parts]
    assert [part["cut"] for part in parts] == ["end", *["both"] * (len(parts) - 2), "start"]
