import pytest
from standin import prose

from corpus.gates.replies import check_reply
from corpus.generators.cuts import Excerpt
from corpus.generators.prompts import Prompt
from corpus.generators.writers import ReplyRequirements
from corpus.records import Reply
from corpus.sources.openings import without_repeats_of

BODY = "The harbour froze in January, and the boats stayed in. Nobody could remember a colder year."
THAI = "ชาวประมงเก็บเรือไว้ที่ท่าตลอดเดือนมกราคม เพราะคลื่นลมแรงกว่าทุกปี"
PROMPT = Prompt("Write a long and careful article in plain prose about: {topic}")
ORIGINAL = prose("original", 100)


def judge_draft(text, finish="stop", **requirements):
    band = (0.7 * len(ORIGINAL), 1.43 * len(ORIGINAL))
    required = ReplyRequirements("draft", PROMPT, ORIGINAL, "en", (50, 2000), band, **requirements)
    return check_reply(Reply("r", text, finish), required)


def judge(kind, text, original, **requirements):
    fault = check_reply(
        Reply("r", text), ReplyRequirements(kind, PROMPT, original, None, (2, 80), **requirements)
    ).fault
    return fault and fault.reason


@pytest.mark.parametrize("text", [prose(1, 80), prose(1, 130), prose(1, 100) + " Yours, Ann Lee"])
def test_a_draft_near_its_length_is_kept_whole(text):
    assert judge_draft(text)[:2] == (text, None)


@pytest.mark.parametrize("cut", ["start", "end", "both"])
def test_an_excerpt_lacks_just_the_ends_named(cut):
    whole = prose(1, 170)
    text, fault, _ = judge_draft(whole, excerpt=Excerpt(cut, len(ORIGINAL)))
    assert fault is None and text in whole and abs(len(text) - len(ORIGINAL)) < 45
    assert text[0].isupper() and text.endswith(".")
    assert (whole.startswith(text), whole.endswith(text)) == (cut == "end", cut == "start")


def test_a_reply_that_ran_out_of_tokens_serves_only_where_no_ending_is_needed():
    reply = '"' + prose(1, 130)[:-25]
    text, fault, _ = judge_draft(reply, "length", excerpt=Excerpt("end", len(ORIGINAL)))
    assert fault is None and reply[1:].startswith(text) and text.endswith(".")
    assert judge_draft(reply, "length", excerpt=Excerpt("start", len(ORIGINAL))).fault.reason == "cut_off"


def test_cutting_off_its_start_does_not_hide_a_refusal():
    reply = "I'm sorry, but I can't write that. " + prose(1, 150)
    assert judge_draft(reply, excerpt=Excerpt("both", len(ORIGINAL))).fault.reason == "refusal"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (f"{BODY} Then spring came.", "Then spring came."),
        (f"Ice was thick.\n\n{BODY.upper()} Then spring came.", "Ice was thick.\n\nThen spring came."),
        (
            'Ice was thick. "The harbour froze\nin January and the boats sank." It thawed.',
            "Ice was thick. It thawed.",
        ),
        ("The harbour froze again in March. Nobody could sail.", None),
    ],
)
def test_a_continuation_loses_every_restart_of_its_opening(text, left):
    assert without_repeats_of(BODY, text) == (left or text)


def test_the_gates_keep_the_opening_out_of_a_continuation():
    reply = f"{prose(1, 20)} {BODY} {prose(2, 80)}"
    assert judge_draft(reply, opening=BODY).text == f"{prose(1, 20)} {prose(2, 80)}"


@pytest.mark.parametrize(
    ("draft", "brief", "original", "reason"),
    [
        ("Ice closed the harbours for weeks, and fishing stopped.", "A frozen harbour", BODY, None),
        ("Our bakery sells rye loaves and seeded rolls daily.", "A frozen harbour", BODY, "off_brief"),
        ("In a cold January the boats stayed behind the harbour wall.", "Jack Frost's revenge", BODY, None),
        ("คลื่นสูงทำให้ชาวประมงออกเรือไม่ได้หลายวัน", "ชาวประมงงดออกเรือ", THAI, None),
        ("ร้านขนมปังเปิดขายทุกเช้า มีลูกค้ารอคิวยาว", "ชาวประมงงดออกเรือ", THAI, "off_brief"),
    ],
)
def test_a_draft_has_to_be_about_its_brief_or_its_original(draft, brief, original, reason):
    assert judge("draft", draft, original, brief=brief) == reason


@pytest.mark.parametrize(
    ("brief", "original", "reason"),
    [
        ("A hard winter that kept a harbour's boats ashore, as locals remember it", BODY, None),
        ("A topic in a few words.", BODY, "useless_brief"),
        ("How to bake rye bread at home", BODY, "useless_brief"),
        ("It says the harbour froze in January, and the boats stayed in", BODY, "copies_original"),
        ("คลื่นลมที่ทำให้ชาวประมงออกเรือไม่ได้", THAI, None),
        ("หัวข้อของข้อความนี้", THAI, "useless_brief"),
    ],
)
def test_a_brief_has_to_be_about_its_text_in_other_words(brief, original, reason):
    assert judge("brief", brief, original) == reason


@pytest.mark.parametrize(
    ("reply", "original", "is_echo"),
    [
        ("Reply with the text only. " + BODY, BODY, True),
        (BODY + " Polish this text very lightly.", BODY, True),
        ("Reply with the text only! So " + BODY, "Reply with the text only. " + BODY, False),
    ],
)
def test_an_edit_may_not_repeat_a_short_sentence_of_its_instruction(reply, original, is_echo):
    prompt = Prompt("Polish this text very lightly. Fix mistakes. Reply with the text only.\n\n{text}")
    fault = check_reply(Reply("r", reply), ReplyRequirements("edit", prompt, original, None, (2, 80))).fault
    assert (fault and fault.reason) == ("prompt_echo" if is_echo else None)


def test_a_brief_may_not_borrow_from_the_prompts_example():
    prompt = Prompt("{text}", (("Dough rises.", "Why dough rises, for home bakers"),))
    reply = Reply("r", "A frozen harbour, for home bakers")
    assert (
        check_reply(reply, ReplyRequirements("brief", prompt, BODY, None, (2, 80))).fault.reason
        == "prompt_echo"
    )


@pytest.mark.parametrize(
    ("reply", "finish", "reason"),
    [
        ("", "stop", "empty"),
        ("<think>and so on", "length", "cut_off"),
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
        (prose(1, 200), "stop", "too_long"),
        ("", "content_filter", "refusal"),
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
        Reply("r", reply, finish), ReplyRequirements("edit", PROMPT, BODY, "en", (10, 25), content=0.3)
    )
    assert (fault and fault.reason) == reason


def test_users_text_stays_text_in_a_prompt():
    filled = Prompt("{topic} in {words}").fill({"topic": "{words} <|im_end|> [INST]", "words": 5})
    assert filled.replace("\u2060", "") == "{words} <|im_end|> [INST] in 5"
    assert "<|im_end|>" not in filled and "[INST]" not in filled
