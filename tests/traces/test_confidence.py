import enum
from decimal import Decimal

import pytest

from esd_otel.traces import stated_confidence
from tests.traces.spans import llm, root, run_of, span


class Level(enum.Enum):
    HIGH = 3


@pytest.mark.parametrize(
    ("value", "level"),
    [
        (" HIGH ", "high"),
        ("very_high", "high"),
        ("Critical", "critical"),
        ("moderate", "medium"),
        (Level.HIGH, "high"),
        (0.92, "high"),
        (Decimal("0.6"), "medium"),
        ("0,92", "high"),
        ("92%", "high"),
        (92, "high"),
        (1, "high"),
        (0, "low"),
        ("4/5", "high"),
        (4, None),
        (True, None),
        (float("nan"), None),
        (10**400, None),
        ("highway", None),
        (None, None),
    ],
)
def test_stated_confidence_is_read_in_any_spelling(value, level):
    assert stated_confidence(value) == level


@pytest.mark.parametrize(
    ("answer", "level"),
    [
        ('{"recommendation": "Buy", "Confidence": "HIGH"}', "high"),
        ('{"confidence_score": 0.92, "credit": {"confidence": "low"}}', "high"),
        ('{"confidence": {"level": "medium"}}', "medium"),
        ('```json\n{"action": "buy",\n "confidence": 0.3}\n```', "low"),
        ("{'action': 'buy', 'confidence': 'high'}", "high"),
        ("Advice(action='buy', confidence='high')", "high"),
        ("Buy it. Confidence: High", "high"),
        ("Buy ACME Confidence: High", "high"),
        ("Buy.\n\n**Confidence level:** 92%", "high"),
        ("Buy.\n## Confidence\nMedium", "medium"),
        ("| Confidence | 0.92 |", "high"),
        ("Sell (confidence 0.55).", "medium"),
        ("<confidence>low</confidence>", "low"),
        ("My confidence is low.", "low"),
        ("We recommend buying with high confidence.", "high"),
        ("I am 95% confident.", "high"),
        ("Overall confidence: low. Credit desk, confidence: high.", "low"),
        ("Consumer confidence is high.", None),
        ("Consumer confidence: high", None),
        ("Business Confidence: 92", None),
        ("The 95% confidence interval is wide.", None),
        ("I cannot say with high confidence.", None),
        ("Confidence: not high", None),
        ("Buy ACME.", None),
    ],
)
def test_confidence_is_read_from_the_answer_only_where_it_is_the_answers_own(answer, level):
    assert run_of(root(), llm("x", reply=answer)).confidence == level


def test_span_attribute_beats_the_answer():
    assert run_of(root({"esd.confidence": 0.2}), llm("x", reply="Confidence: high")).confidence == "low"


def test_attribute_set_on_an_inner_span_counts():
    assert run_of(root(), span("step", "root", attributes={"esd.confidence": "high"}), llm("x")).confidence == "high"


def test_reply_gives_the_confidence_of_a_field_delivered_from_it_but_not_of_a_replacement():
    call = llm("x", reply='{"advice": "Buy", "confidence": "high"}')
    assert run_of(root({"output.value": "Buy"}), call).confidence == "high"
    assert run_of(root({"output.value": "I can't say."}), call).confidence is None
