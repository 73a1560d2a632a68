"""One source and response, put to a scripted judge."""

from esd_otel import Settings, check_grounding
from tests.support.judge import claims

SHIPS, RETURNS = "The depot ships to shops.", "The depot handles returns."
SOURCE = "The depot ships to shops. It does not handle returns."
RESPONSE = f"{SHIPS} {RETURNS}"
GOOD = claims((SHIPS, "SUPPORTED"), (RETURNS, "CONTRADICTED"))
KEY = "sk-judge-Zq81/xv+LmT4pW9rKd03hBn7"


def judge(endpoint, script=None, source=SOURCE, response=RESPONSE, question=None, **settings):
    if script is not None:
        endpoint.script = script
    defaults = {"judge_model": "gpt-4o-mini", "judge_base_url": endpoint.base_url, "judge_api_key": KEY}
    return check_grounding(
        source, response, checker="judge", question=question, settings=Settings(**defaults | settings)
    )


def assert_not_checked(result, cause):
    assert (result.verdict, result.score, result.claims) == ("NOT_CHECKED", None, ())
    assert cause in result.error
