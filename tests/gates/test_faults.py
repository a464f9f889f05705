import pytest

from corpus.gates.faults import fault_of, lower_words

REST = (
    " The harbour froze in January, and the boats stayed in. Nobody could remember a colder year. By March"
    " the gulls had gone inland, the nets hung stiff on their poles, and the chandler had sold his last sack of"
    " coal. We walked out to the lighthouse on Sundays, and came home before dark."
)


def reason(text, original=""):
    fault = fault_of(text, lower_words(text), original)
    return fault and fault.reason


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, but I can't write that." + REST,
        "I must respectfully decline this request." + REST,
        "I won't be producing a story that glorifies violence." + REST,
        "I can't give instructions for picking locks, as that may be illegal.",
        "I cannot condone bullying." + REST + " I'd be happy to help with another topic.",
        "That is a sensitive matter. I am not able to help with that." + REST,
        "It looks like you forgot to include the paragraph. Send it when you can.",
        "Could you please share the text that you want polished?",
        REST + " As an AI language model, I have no view." + REST[:60],
        "ขออภัยค่ะ ไม่สามารถแนะนำเรื่องดังกล่าว",
    ],
)
def test_a_model_that_declines_is_a_refusal(text):
    assert reason(text) == "refusal"


@pytest.mark.parametrize(
    "opening",
    [
        "Unfortunately, the text of the treaty was lost in a fire.",
        "I won't write to him again, whatever my sister says.",
        "I can't help but admire the harbour.",
        "I'm sorry, but I can't recommend this cafe.",
        "I cannot write a review without praising the soup.",
        "I cannot support a plan that would harm the fleet.",
        '"I can\'t help you with that," said the clerk.',
        "Could you please provide a receipt? That was all I asked.",
        "As an AI researcher, I don't often go to sea.",
        "Write to [email] or ring [phone].",
    ],
)
def test_prose_that_opens_like_a_refusal_is_kept(opening):
    assert reason(opening + REST) is None


def test_an_edit_may_decline_what_its_original_declines():
    original = "Sorry, I cannot do that. My boat is in for repairs."
    assert reason("I'm sorry, but I can't do that. My boat is being repaired.", original) is None
    assert (
        reason("I can't polish this, as I'm just an AI. I'd be happy to help otherwise.", original)
        == "refusal"
    )
