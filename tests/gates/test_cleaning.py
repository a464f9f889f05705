import pytest
from standin import prose

from corpus.gates.cleaning import clean

BODY = "The harbour froze in January, and the boats stayed in. Nobody could remember a colder year."
THAI = "ชาวประมงเก็บเรือไว้ที่ท่าตลอดเดือนมกราคม เพราะคลื่นลมแรงกว่าทุกปี"


@pytest.mark.parametrize(
    "reply",
    [
        "Sure! Here is a 300-word essay on harbours:\n\n{}",
        "Sure, here's the rewritten text: {}",
        "Hey Alex! {}",
        "Hello, young one, I am pleased to share with you a delightful article on ice. {}",
        "Certainly!\n\n{}",
        "Of course! I'd be happy to help with that. Here is the article you asked for.\n\n---\n\n{}",
        "Here is the text with enhanced word choices to sound more natural:\n\n{}",
        "**Paraphrased version:**\n{}",
        "I am ready to assist you with that. Here is an excerpt from a popular science article, on ice: {}",
        "[Abstract] Introduction: {}",
        "<<A Cold Year>> {}",
        "Title: A Cold Year\n\nAbstract: {}",
        "# A Cold Year\n{}",
        "**A Cold Year**\n\n{}",
        "A Cold Year in the Harbour\n\n{}",
        "<think>They want a harbour.\nKeep it short.</think>\n{}",
        "They want a harbour.</think>{}",
        "BOS {}</s>",
        "{}<|im_end|>",
        '"{}"',
        "{}\n\nI hope this helps! Let me know if you need anything else.",
        "{}\n\n(Word count: 17)",
        "{}\n\nNote: I have kept the original meaning.",
        "{}\n\nSincerely,\n[Your Name]",
        "{}\r\n\r\n---\r\n\r\nWould you like me to expand it?",
    ],
)
def test_wrapping_is_removed(reply):
    assert clean(reply.format(BODY)) == BODY


@pytest.mark.parametrize(
    "reply",
    ["ได้เลยค่ะ! นี่คือบทความเกี่ยวกับชาวประมง:\n\n{}", "ชื่อเรื่อง: ฤดูมรสุม\n{}", "{}\n\nหวังว่าบทความนี้จะเป็นประโยชน์นะคะ"],
)
def test_thai_wrapping_is_removed(reply):
    assert clean(reply.format(THAI)) == THAI


@pytest.mark.parametrize(
    "text",
    [
        "BOSTON (AP) - The harbour froze.",
        "Hello, the harbour master said, and left.",
        "Sure, the harbour froze, but nobody minded.",
        "Here is the trouble with harbours: they freeze.",
        "Of course the harbour froze.",
        '"Ice," she said. "Nothing but ice."',
        "Dear Senator,\n\nThe harbour froze.",
        "The harbour froze in the\n\nfirst week of January.",
        "The harbour froze. I hope this winter ends soon.",
        "นี่คือเหตุผลที่ชาวประมงไม่ออกเรือ เพราะคลื่นแรง",
    ],
)
def test_text_that_only_looks_like_wrapping_is_kept(text):
    assert clean(text) == text


def test_an_edit_keeps_what_its_original_has():
    original = "Here is my essay about ice: it is cold. Let me know if you agree."
    edit = "Here is my essay on ice: it is very cold. Let me know if you agree."
    assert clean(f"Here is the polished version:\n\n{edit}", original) == edit


def test_imported_ai_rows_are_cleaned_and_human_ones_are_not(project):
    opening = "Sure! Here is the essay:\n\n"
    rows = [
        {"id": "h", "text": opening + prose(1)},
        {"id": "m", "provenance": "raw_ai", "text": opening + prose(2)},
    ]
    rows += [{"id": "e", "provenance": "raw_ai", "text": "Too many requests in 1 hour. Try again later."}]
    project.source("set", rows).build()
    texts = dict(project.sql("SELECT source_id, text FROM texts"))
    assert texts == {"h": "Sure! Here is the essay: " + prose(1), "m": prose(2)}
    assert project.reasons() == {"e": "error_message"}
