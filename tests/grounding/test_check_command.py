"""`esd check`, run as a user runs it. The judge is a scripted endpoint."""

import json
import threading
from pathlib import Path

import pytest

from tests.support.endpoint import Endpoint, Reply, error
from tests.support.judge import claims
from tests.support.programs import esd, json_lines

TRUE, INVENTED = "The depot has 12 vans.", "Spreads widened 40 bp."
PAIR = ("--source", "source.txt", "--response", "response.txt")


@pytest.fixture(autouse=True)
def _files(_away_from_the_checkout):
    Path("source.txt").write_text(TRUE, encoding="utf-8-sig")
    Path("response.txt").write_text(f"{TRUE} {INVENTED}")


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        settings = (
            f"ESD_JUDGE_MODEL=gpt-4o-mini\nESD_JUDGE_BASE_URL={endpoint.base_url}\nESD_JUDGE_API_KEY=sk-from-dotenv"
        )
        Path(".env").write_text(settings)
        yield endpoint


def write_batch(*responses):
    rows = [json.dumps({"id": f"row-{n}", "source": TRUE, "response": text}) for n, text in enumerate(responses)]
    Path("rows.jsonl").write_text("\n".join(rows))


def test_finding_an_invented_claim_is_a_job_done():
    done = esd("check", *PAIR, "--json")
    [result] = json_lines(done)
    assert (done.returncode, done.stderr, result["verdict"]) == (0, "", "MIXED")
    assert [(claim["claim"], claim["status"]) for claim in result["claims"]] == [
        (TRUE, "SUPPORTED"),
        (INVENTED, "UNSUPPORTED"),
    ]


def test_claims_are_coloured_by_status_and_their_text_cannot_drive_the_terminal():
    Path("response.txt").write_text(f"{TRUE} Spreads [blink]widened \x1b]0;title\x07 40 bp.")
    shown = esd("check", *PAIR, env={"FORCE_COLOR": "1", "NO_COLOR": "", "TERM": "xterm"}).stdout
    assert "\x1b[32mSUPPORTED" in shown
    assert "\x1b[33mUNSUPPORTED" in shown
    assert "[blink]" in shown
    assert "\x1b]" not in shown


def test_evidence_names_which_of_several_sources_and_the_response_may_be_piped():
    Path("credit.txt").write_text(INVENTED)
    sources = ("--source", "source.txt", "--source", "credit.txt")
    [result] = json_lines(esd("check", *sources, "--response", "-", "--json", input=f"{INVENTED} {TRUE}"))
    assert result["verdict"] == "GROUNDED"
    assert [claim["source"] for claim in result["claims"]] == ["credit.txt", "source.txt"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--source", "source.txt"), "--response FILE"),
        (("--batch", "source.txt", *PAIR), "--batch FILE alone"),
        (("--source", "missing.txt", "--response", "response.txt"), "missing.txt: No such file"),
        (("--source", "latin.txt", "--response", "response.txt"), "latin.txt is not UTF-8"),
        (("--source", "-", "--response", "-"), "Only one"),
        (("--batch", "source.txt"), "no header"),
        ((*PAIR, "--checker", "oracle"), "no checker 'oracle'"),
    ],
)
def test_bad_input_exits_2_with_the_cause(arguments, cause):
    Path("latin.txt").write_bytes(b"caf\xe9")
    done = esd("check", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_file_past_the_size_limit_is_refused():
    with Path("source.txt").open("wb") as file:
        file.truncate(256 * 2**20 + 1)
    done = esd("check", *PAIR)
    assert done.returncode == 2
    assert "larger than 256 MiB" in done.stderr


def test_bad_row_exits_1_and_the_rest_are_checked_in_order():
    Path("rows.csv").write_text(f"ID;Source;Response\na;{TRUE};{TRUE}\nb;{TRUE}\nc;{TRUE};{INVENTED}\n", "utf-8-sig")
    done = esd("check", "--batch", "rows.csv", "--json")
    verdicts = [(result["id"], result["verdict"]) for result in json_lines(done)]
    assert verdicts == [("a", "GROUNDED"), ("b", "NOT_CHECKED"), ("c", "HIGH_RISK")]
    assert "line 3" in json_lines(done)[1]["error"]
    assert (done.returncode, done.stderr) == (1, "lexical: 1 GROUNDED, 1 HIGH_RISK, 1 NOT_CHECKED\n")


def test_judge_that_fails_exits_1_with_the_cause_and_without_its_key(endpoint):
    endpoint.script = error(403, "sk-from-dotenv is suspended")
    done = esd("check", *PAIR, "--checker", "judge")
    assert endpoint.requests[0].headers["authorization"] == "Bearer sk-from-dotenv"
    assert (done.returncode, done.stdout) == (1, "judge: NOT_CHECKED\n")
    assert "[key] is suspended" in done.stderr


def test_checkers_stand_side_by_side_with_the_disputed_claim_marked(endpoint):
    reply = claims((TRUE, "SUPPORTED"), ("widened 40 bp", "SUPPORTED", {"reason": "It sounds right."}))
    endpoint.script = Reply(reply, prompt_tokens=900, completion_tokens=100)
    done = esd("check", *PAIR, "--checker", "lexical", "--checker", "judge", "--question", "What of spreads?")
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert lines[:3] == [
        "claim lexical judge",
        f"{TRUE} SUPPORTED SUPPORTED",
        f"{INVENTED} UNSUPPORTED SUPPORTED disagree",
    ]
    assert "judge: It sounds right." in lines
    assert lines[-1].startswith("judge: GROUNDED 0.00 2 supported (1,000 tokens, $0.000")
    assert "What of spreads?" in endpoint.chats[0]["messages"][1]["content"]


def test_judge_models_are_compared_row_by_row(endpoint):
    def script(request):
        doubted = request["model"] == "strict:7b" and INVENTED in request["messages"][1]["content"]
        return claims((INVENTED, "UNSUPPORTED") if doubted else (TRUE, "SUPPORTED"))

    endpoint.script = script
    write_batch(TRUE, INVENTED)
    done = esd("check", "--batch", "rows.jsonl", "--checker", "judge:lenient,judge:strict:7b")
    assert [" ".join(line.split()) for line in done.stdout.splitlines()[:3]] == [
        "id judge:lenient judge:strict:7b",
        "row-0 GROUNDED 0.00 GROUNDED 0.00",
        "row-1 GROUNDED 0.00 HIGH_RISK 0.75 disagree",
    ]
    assert "disagree on 1 of 2 rows" in done.stderr
    assert "cost unknown" in done.stderr
    assert done.returncode == 0


def test_batch_asks_the_judge_about_several_rows_at_once_and_keeps_their_order(endpoint):
    three = threading.Barrier(3, timeout=50)

    def script(request):
        three.wait()
        return claims((TRUE, "SUPPORTED"))

    endpoint.script = script
    write_batch(*[TRUE] * 6)
    done = esd("check", "--batch", "rows.jsonl", "--checker", "judge", "--json", env={"ESD_JUDGE_CONCURRENCY": "3"})
    assert [(result["id"], result["verdict"]) for result in json_lines(done)] == [
        (f"row-{n}", "GROUNDED") for n in range(6)
    ]
