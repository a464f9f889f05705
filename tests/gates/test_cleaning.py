import pytest
from standin import prose

from corpus.gates.cleaning import clean, unwrap_perturbed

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
        "**[Assistant]:** {}",
        "ChatGPT: Okay, here are five thoughts on winter:\n{}",
        "Great question! Here are 4 lines that go on from there:{}",
        'Here\'s a tale for the prompt "It froze. Why? Nobody knew!"\n\n{}',
        "Here is an abstract for Ice: A Study of Harbours:\n\n{}",
        "Let's liven it up! Below is a punchier rendition of your paragraph: --- {}",
        "A tightened passage, in a warmer tone:\n{}",
        "I have reworded your text so that it flows.\n\n{}",
        "As an AI language model, I have no personal opinions. However, I can lay out the facts. {}",
        "The harbour froze in January, and the Here is a 150 word story starting with the provided text:\n\n{}",
        "The harbour froze in January, and the boats stayed in. No **Ice**\n\n{}",
        "{}\n\n(Note: this story is fictional, and I kept it under 200 words.)",
        "{} I hope this version captures the mood! Good luck tomorrow.",
        "{}\n\nShall I make any further edits?",
        "{}Human: Now summarise it.\n\nAssistant: It was cold.",
        "Title: Ice Closes the Old Harbour{}",
        "**Headline:** Ice Closes the Harbour**Body:**{}",
        "Frozen Solid: A Winter to Remember!\n\n{}",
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
        "The council's report recommends three changes:\n\n1. Salt\n2. Sand",
        "In this essay, I will discuss the tone of the poem.\nIt is bleak.",
        "We revise the original method to improve the clarity of each sentence. It works well.",
        "As an AI, I had never seen snow. The harbour was white, and my cameras could find no edge to it at all.",
        "Human: Who is there?\nRobot: Only me.\nHuman: Come in.",
        "analysis of the ice shows that it was thin.",
        "The harbour froze.\n\nI changed my boots and went home.",
        "The soup was cold.\n\nNote: they take cash only.",
        "**Day 1**\n\nIce.\n\n**Day 2**\n\nMore ice.",
        "Our code is online, so feel free to try it.",
        'She left.\n\n"Let me know if you need anything else," he called.',
        "นี่คือเหตุผลที่ชาวประมงไม่ออกเรือ เพราะคลื่นแรง",
    ],
)
def test_text_that_only_looks_like_wrapping_is_kept(text):
    assert clean(text) == text


def test_an_edit_keeps_what_its_original_has():
    original = "Here is my essay about ice: it is cold. Let me know if you agree."
    edit = "Here is my essay on ice: it is very cold. Let me know if you agree."
    assert clean(f"Here is the polished version:\n\n{edit}", original) == edit


@pytest.mark.parametrize(
    "reply",
    [
        "[THINK]Plan it.[/THINK]{}",
        "<seed:think>Plan it.</seed:think>{}",
        "<thought>Plan it.</thought>\n<answer>{}</answer>",
        "<|channel>thought\nPlan it.<channel|>{}",
        "◁think▷Plan it.◁/think▷{}",
        "analysisPlan it. The final word is ice.assistantfinal{}",
        "<|channel|>analysis<|message|>Plan it.<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
        "<think>One.</think>{}<think>Was that right?</think>",
    ],
)
def test_reasoning_is_never_text(reply):
    assert clean(reply.format(BODY)) == BODY


@pytest.mark.parametrize("start", ["<think>", "[THINK]", "<|channel>thought\n", "thought\n", "analysis"])
def test_reasoning_that_never_ends_leaves_nothing(start):
    assert clean(f"{start}They want a harbour, so") == ""


EDIT = "In January the harbour froze over, so the boats remained in port. No one recalled a colder year."


@pytest.mark.parametrize(
    "notes",
    [
        "\n\n### Key edits\n- Stronger verbs\n- Shorter sentences\n\nThe rest is as it was.",
        '\n\nI swapped "stayed" for "remained".',
        " This version keeps the meaning and has a calmer tone.",
        "\n\nI made a few small corrections to the grammar:\n\n* one comma\n* one tense",
        '\n\nWhat I changed: "nobody" -> "no one"',
        "\n\nสิ่งที่แก้ไข:\n1. ปรับสำนวนให้กระชับ",
    ],
)
def test_notes_on_the_changes_are_no_part_of_an_edit(notes):
    assert clean(EDIT + notes, BODY) == EDIT


@pytest.mark.parametrize(
    ("theirs", "edited"),
    [
        ("Ice shuts port ", "# Frost Closes the Docks\n\n"),
        ("Fishing fleet stuck since new year. ", "**Fleet Stuck Since the New Year**\n\n"),
        ("Is winter getting worse? ", "Are Our Winters Getting Worse?\n\n"),
        ("Hi all, ", "Hello everyone! "),
        ("These are the winter's main events: ", "Here are the main events of the winter:\n"),
    ],
)
def test_an_edit_keeps_a_first_line_that_it_rewords(theirs, edited):
    assert clean(edited + EDIT, theirs + BODY) == edited + EDIT


@pytest.mark.parametrize("added", ["Harbour Froze in January\n\n", "Let's spice up this paragraph: "])
def test_an_edit_loses_a_first_line_that_it_adds(added):
    assert clean(added + EDIT, BODY) == EDIT


def test_a_lead_in_with_nothing_after_it_is_empty():
    assert clean("Below is your 300-word essay:") == ""


def test_a_perturbed_text_loses_its_wrapping_and_keeps_its_perturbation():
    def perturbed(text):
        return text.replace("e", "\u0435").replace("o", "o\u200b").replace(" ", "  ")

    wrapped = perturbed(f"Sure! Here is a 20-word story:\n\n{BODY}\n\nI hope this helps!")
    assert unwrap_perturbed(wrapped) == perturbed(BODY)
    assert unwrap_perturbed(perturbed(f" {BODY}")) == perturbed(f" {BODY}")


@pytest.mark.parametrize("unit", ["Here is it: ", '"a ', "*", "\n", "I ", "<think>", " AI ", "\nUser:", "- "])
def test_hostile_replies_are_cleaned_in_linear_time(unit):
    """At this size, a quadratic pattern takes minutes."""
    reply = unit * 50_000 + "end"
    assert clean(reply, BODY) in reply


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
