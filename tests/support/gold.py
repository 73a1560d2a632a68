"""Cases, reports and agents for the Gold Set's tests. Each test runs in its own empty folder."""

import json
from pathlib import Path
from textwrap import dedent

from tests.support.programs import esd

EXAMPLE = """\
case_id: credit-feed-down
created_at: 2026-03-02T09:30:00Z
snapshot_data:
  input: Should we cut exposure to Veltane?
  specialist_outputs: {credit: "Data status: UNAVAILABLE", news: "Nothing on Veltane this week."}
  market_context: {}
  prior_state: {}
  available_data: {}
actual_outcome: {recommendation: Cut exposure now, execution_time: 13.0, token_count: 11200, specialist_requests: 2}
expected_outcome: {recommendation: Insufficient data, reasoning: No specialist reported a credit event.}
failure_type: hallucination
root_cause: The coordinator invented a downgrade when the credit feed was down.
"""


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text), encoding="utf-8")
    return path


def case(case_id, expected="ok", **outputs):
    """A case whose input is its id. `expected` is a recommendation or a whole expected outcome."""
    return {
        "case_id": case_id,
        "snapshot_data": {"input": case_id, "specialist_outputs": outputs},
        "expected_outcome": expected if isinstance(expected, dict) else {"recommendation": expected},
    }


def write_cases(folder, *cases):
    for number, data in enumerate(cases):
        write(Path(folder, "cases", f"{number:02}.json"), json.dumps(data))


def evaluate(folder, *options, **more):
    """Run `esd eval` in a folder that holds `app.py` and `cases`."""
    return esd("eval", "--agent", "app:agent", "--cases", "cases", "--out", "report.json", *options, cwd=folder, **more)


def results(folder):
    """Each case's first attempt, by id."""
    report = json.loads(Path(folder, "report.json").read_text())
    return {item["case_id"]: item["attempts"][0] for item in report["configs"][0]["cases"]}
