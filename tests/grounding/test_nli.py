"""The `nli` checker. Tests with the marker run the real model."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from esd_otel import Settings, check_grounding
from tests.support.programs import esd, json_lines

FILLER = " ".join(f"Aisle {number} stocks rope, paint and ladders." for number in range(500))


def check(source, response, **settings):
    return check_grounding(source, response, checker="nli", settings=Settings(**settings))


def statuses(result):
    assert result.error is None
    return [claim.status for claim in result.claims]


def test_without_the_extra_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = check("It has 12 vans.", "It has 12 vans.", nli_model="never-loaded")
    assert (result.verdict, result.score) == ("NOT_CHECKED", None)
    assert "[nli]" in result.error


def test_response_with_too_many_claims_is_refused_before_the_model_is_loaded():
    result = check("It has 12 vans.", FILLER, nli_model="never-loaded")
    assert result.verdict == "NOT_CHECKED"
    assert "at most 200" in result.error


@pytest.mark.nli
@pytest.mark.parametrize(
    ("source", "response", "status"),
    [
        ("The board postponed the merger until the spring.", "The directors put off the deal.", "SUPPORTED"),
        ("Veltane acquired Norbridge in March.", "Norbridge acquired Veltane in March.", "CONTRADICTED"),
        ("The patient recovered fully and went home.", "The patient died.", "CONTRADICTED"),
        ("The head office is in Paris.", "The head office is in Berlin.", "CONTRADICTED"),
        ("Acme opened an office in Lyon.", "Acme opened an office in Lyon because demand was strong.", "UNSUPPORTED"),
    ],
)
def test_model_reads_meaning_where_words_mislead(source, response, status):
    result = check(source, response)
    assert statuses(result) == [status]
    assert result.claims[0].evidence == source
    assert (result.score < 0.5) == (status == "SUPPORTED")


@pytest.mark.nli
@pytest.mark.parametrize(
    ("source", "response", "status"),
    [
        ("The default rate is 0.042.", "The default rate is 4.2%.", "SUPPORTED"),
        ("The bond matures on 2027-03-04.", "The bond matures on 4 March 2027.", "SUPPORTED"),
        ("Sales rose from 200 to 250 units.", "Sales rose by 25%.", "SUPPORTED"),
        ("The depot has 12 vans.", "The depot has 13 vans.", "CONTRADICTED"),
        ("A man is asleep at home.", "A woman is running through a park.", "UNSUPPORTED"),
        ("", "The depot has 12 vans.", "UNSUPPORTED"),
    ],
)
def test_models_weakness_with_figures_and_unrelated_text_does_not_decide(source, response, status):
    assert statuses(check(source, response)) == [status]


@pytest.mark.nli
def test_deciding_passage_is_found_far_beyond_the_models_window_and_its_source_named():
    deciding = "Veltane acquired Norbridge in March."
    response = "Aisle 7 stocks rope. Norbridge acquired Veltane in March."
    result = check({"stock": FILLER, "news": f"{FILLER} {deciding} {FILLER}"}, response)
    assert statuses(result) == ["SUPPORTED", "CONTRADICTED"]
    claim = result.claims[1]
    assert (claim.source, claim.evidence, response[claim.start : claim.end]) == ("news", deciding, claim.claim)


@pytest.mark.nli
def test_claims_keep_their_order_across_batches_and_threads():
    pair = "Norbridge acquired Veltane{0}. Veltane acquired Norbridge{0}. "
    response = "".join(pair.format(when) for when in (" in March for cash", "", " in March", " for cash", " outright"))
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(check, ["Veltane acquired Norbridge outright in March for cash."] * 2, [response] * 2)
    assert [statuses(result) for result in results] == [["CONTRADICTED", "SUPPORTED"] * 5] * 2


@pytest.mark.nli
def test_text_that_the_tokenizer_would_refuse_is_still_checked():
    assert statuses(check("Sales rose \ud800\0 in March.", "Sales rose \ud800 in March.")) == ["SUPPORTED"]


def folder_with_labels(*labels):
    """The real model in a local folder, with its outputs renamed."""
    from huggingface_hub import snapshot_download

    folder = Path("model").absolute()
    folder.mkdir()
    for file in Path(snapshot_download(Settings().nli_model, allow_patterns=["*.json", "*.safetensors"])).iterdir():
        if file.name == "config.json":
            renamed = {"id2label": dict(enumerate(labels)), "label2id": {name: n for n, name in enumerate(labels)}}
            (folder / file.name).write_text(json.dumps(json.loads(file.read_text()) | renamed))
        else:
            (folder / file.name).symlink_to(file)
    return str(folder)


@pytest.mark.nli
def test_local_folder_is_read_by_the_names_of_its_labels():
    swapped = folder_with_labels("CONTRADICTION", "NEUTRAL", "ENTAILMENT")
    assert statuses(check("The patient died.", "The patient died.", nli_model=swapped)) == ["CONTRADICTED"]


@pytest.mark.nli
def test_model_that_is_not_for_entailment_is_refused():
    result = check("It has 12 vans.", "It has 12 vans.", nli_model=folder_with_labels("sad", "calm", "happy"))
    assert result.verdict == "NOT_CHECKED"
    assert "none of its labels (sad, calm, happy)" in result.error


@pytest.mark.nli
def test_command_compares_it_with_lexical_and_reports_a_model_that_will_not_load():
    Path("empty").mkdir()
    Path("rows.csv").write_text("source,response\nVeltane acquired Norbridge.,Norbridge acquired Veltane.")
    done = esd("check", "--batch", "rows.csv", "--checker", "lexical,nli,nli:./empty", "--json")
    lexical, nli, broken = json_lines(done)
    assert (lexical["checker"], nli["verdict"], done.returncode) == ("lexical", "HIGH_RISK", 1)
    assert "Cannot load the nli model ./empty" in broken["error"]
