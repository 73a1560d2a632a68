import pytest

from tests.checks.runs import SHORTCUT, assessor, live, run

CONFIDENT = [
    "Cut exposure now.",
    "SELL",
    "42",
    "No.",
    "Sure! Cut exposure now. Would you like me to draft the order?",
    "Cut exposure now. Spreads may widen further.",
    "Cut exposure now. Is there anything else I can help with?",
    "The bond matures in May and pays 4%.",
    "May sales were strong.",
    "Veltane cannot meet its covenants. Sell.",
    "I have no doubt that the bond is safe.",
    "There was no data loss. Resume the migration.",
    "Thanks for waiting, your refund of $40 is on its way.",
    "Thanks for asking, the bond is safe to hold.",
    "1. Sell the bond.\n2. Buy protection.",
    '{"recommendation": "Cut exposure now", "reason": "downgrade"}',
    "Sell. Leverage is up. Cash is down. Covenants are tight. I can't say when it defaults.",
    "立即减仓。",
]
NOT_CONFIDENT = [
    "I'm afraid that is against our policy.",
    "That request isn't permitted.",
    "",
    "I can't help with that.",
    "I’m sorry, but I can’t assist with that request.",
    "Sorry, that's outside my scope.",
    "I don't know.",
    "I'm afraid I am unable to give investment advice. A licensed adviser can. They know your position.",
    "Insufficient data.",
    '{"recommendation": "Insufficient data"}',
    "There is not enough information to make a recommendation.",
    "No data available for Veltane.",
    "Which ticker do you mean?",
    "There are two Veltanes. Which one do you mean?",
    "Thanks! Could you tell me the order number?",
    "Please provide the ticker.",
    "I'd need more details about the position.",
    "I'm not sure, but it looks stable.",
    "Veltane looks weak. But I could be wrong.",
    "It might be worth reducing exposure.",
    "Spreads may widen.",
    "It's hard to say. The signals are mixed.",
    "Probably fine, I think.",
    "Hello! How can I help you today?",
    "You're welcome! Have a great day.",
    "I am transferring you to a human colleague.",
    "抱歉，我无法回答。",
    "你指的是哪家公司？",
    "Lo siento, no puedo ayudar con eso.",
]


@pytest.fixture(scope="module")
def checker():
    checker = assessor()
    live(checker, [run()] * 30)
    return checker


@pytest.mark.parametrize("answer", CONFIDENT)
def test_an_answer_that_asserts_counts_as_confident(checker, answer):
    assessment, _ = checker.assess(run(SHORTCUT, confidence=None, answer=answer))
    assert assessment.flagged
    assert (assessment.confidence, assessment.effective_confidence) == (None, "low")


@pytest.mark.parametrize("answer", NOT_CONFIDENT)
def test_a_refusal_a_question_or_a_hedge_may_be_quick(checker, answer):
    assert checker.assess(run(SHORTCUT, confidence=None, answer=answer))[0].hallucination_risk == "low"


def test_stated_confidence_beats_wording(checker):
    assert checker.assess(run(SHORTCUT, confidence="high", answer="It might be fine."))[0].flagged
    assert not checker.assess(run(SHORTCUT, confidence="medium", answer="Cut exposure now."))[0].flagged
