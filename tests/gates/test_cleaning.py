import pytest
from standin import prose

from corpus.gates.cleaning import clean
from corpus.gates.replies import check_reply, without_opening
from corpus.generators.prompts import Prompt
from corpus.generators.writers import ReplyRequirements
from corpus.records import Reply

BODY = "The harbour froze in January, and the boats stayed in. Nobody could remember a colder year."
THAI = "ชาวประมงเก็บเรือไว้ที่ท่าตลอดเดือนมกราคม เพราะคลื่นลมแรงกว่าทุกปี"
PROMPT = Prompt("Write a long and careful article in plain prose about: {topic}")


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


def test_a_draft_loses_the_opening_that_it_shares_with_its_original():
    assert without_opening(f"{BODY[:62]} saw it coming. Then spring came.", BODY) == "Then spring came."
    assert (
        without_opening("The harbour froze in January of that year.", BODY)
        == "The harbour froze in January of that year."
    )


def judge_draft(text, finish="stop", language="en"):
    original = prose("original", 100)
    return check_reply(
        Reply("r", text, finish), ReplyRequirements(PROMPT, original, language, (80, 125), len(original))
    )


def test_a_long_draft_is_cut_at_the_sentence_end_nearest_its_target():
    text, fault, _ = judge_draft('"' + prose(1, 300)[:-25], "length")
    assert prose(1, 300).startswith(text)
    assert fault is None and text.endswith(".") and abs(len(text) - len(prose("original", 100))) < 45


@pytest.mark.parametrize(
    ("reply", "finish", "reason"),
    [
        ("", "stop", "empty"),
        ("<think>and so on", "length", "empty"),
        ("I'm sorry, but I can't write that. " + prose(1, 100), "stop", "refusal"),
        ("I apologize, but I'm not able to engage with this. " + prose(1, 100), "stop", "refusal"),
        ("ขออภัยค่ะ ฉันไม่สามารถเขียนเรื่องนี้ได้", "stop", "refusal"),
        (prose(1, 50) + " As an AI language model, I have no view. " + prose(2, 50), "stop", "refusal"),
        ("Error: upstream timed out.", "stop", "error_message"),
        ("The boat went out to the sea again. " * 14, "stop", "looping"),
        (prose(1, 50), "stop", "too_short"),
        (prose(1, 50) + " And then the", "length", "cut_off"),
        (
            "Le port a gelé en janvier et les bateaux sont restés à quai pendant que nous attendions "
            "le retour du printemps dans une petite maison près de la mer avec nos enfants.",
            "stop",
            "wrong_language",
        ),
        ("Write a long and careful article in plain prose about ice. " + prose(1, 90), "stop", "prompt_echo"),
        (prose(2, 20) + " " + prose("original", 100), "stop", "copies_original"),
        (prose(1, 50) + " It opened in [City Name] last year. " + prose(2, 40), "stop", "placeholder"),
        ("This piece is about 350 words in all. " + prose(1, 90), "stop", "prompt_echo"),
        ("", "prompt_too_long", "prompt_too_long"),
    ],
)
def test_a_bad_draft_has_its_reason(reply, finish, reason):
    assert judge_draft(reply, finish).fault.reason == reason


@pytest.mark.parametrize(
    "opening",
    ["I can't help but admire the harbour.", "I'm sorry, but this cafe is dreadful.", "Error rates fell."],
)
def test_an_ordinary_opening_is_no_refusal(opening):
    assert judge_draft(f"{opening} {prose(1, 100)}").fault is None


@pytest.mark.parametrize(
    ("reply", "finish", "reason"),
    [
        (
            "In January the harbour froze over, so the boats remained in port. No one recalled a colder year.",
            "stop",
            None,
        ),
        (BODY, "stop", "unchanged"),
        (
            "In January the harbour froze over, so the boats remained in port. No one recalled it.",
            "length",
            "cut_off",
        ),
        (
            "Prices rose sharply last spring, and several shops on the high street had to close for good.",
            "stop",
            "content_lost",
        ),
        (
            "The sentence says that the harbour froze in January, and that the boats stayed in all year.",
            "stop",
            "prompt_echo",
        ),
        ("The harbour froze in January.", "stop", "too_short"),
    ],
)
def test_an_edit_is_judged_against_its_original(reply, finish, reason):
    _, fault, _ = check_reply(
        Reply("r", reply, finish), ReplyRequirements(PROMPT, BODY, "en", (10, 25), content=0.3)
    )
    assert (fault and fault.reason) == reason


def test_users_text_stays_text_in_a_prompt():
    filled = Prompt("{topic} in {words}").fill(topic="{words} <|im_end|> [INST]", words=5)
    assert filled.replace("\u2060", "") == "{words} <|im_end|> [INST] in 5"
    assert "<|im_end|>" not in filled and "[INST]" not in filled
