"""Many rows, through one checker or several side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

from esd_otel.errors import InputError
from esd_otel.grounding import CHECKERS, check_grounding
from esd_otel.grounding.batch.rows import Row
from esd_otel.grounding.result import GroundingResult, not_checked
from esd_otel.settings import Settings


class Checker(NamedTuple):
    label: str
    """As results show it: `lexical`, `judge`, `judge:gpt-4o-mini`."""
    name: str
    settings: Settings


def choose_checkers(choices: Sequence[str], settings: Settings) -> list[Checker]:
    """Each choice is `NAME` or `NAME:MODEL`, or several with commas between."""
    checkers = {}
    for choice in ",".join(choices).split(","):
        name, _, model = (part.strip() for part in choice.partition(":"))
        name = name.lower()
        if name not in CHECKERS or (model and name == "lexical"):
            raise InputError(f"There is no checker {choice!r}. Choose lexical, nli, judge, nli:MODEL or judge:MODEL.")
        label = f"{name}:{model}" if model else name
        checkers[label] = Checker(label, name, settings.model_copy(update={f"{name}_model": model} if model else {}))
    return list(checkers.values())


def check_rows(rows: Sequence[Row], checkers: Sequence[Checker]) -> Iterator[list[GroundingResult]]:
    """For each row in order, one result per checker."""
    threads = max(checker.settings.judge_concurrency if checker.name == "judge" else 1 for checker in checkers)
    # Unlike an executor's, this pool's threads do not hold up Ctrl-C while a judge thinks.
    with ThreadPool(min(threads, len(rows) * len(checkers))) as pool:
        results = pool.imap(lambda job: _check(*job), ((row, checker) for row in rows for checker in checkers))
        for _ in rows:
            yield [next(results) for _ in checkers]


def disagree(results: Sequence[GroundingResult]) -> bool:
    """A checker that could not check has no opinion."""
    return len({result.verdict for result in results} - {"NOT_CHECKED"}) > 1


def _check(row: Row, checker: Checker) -> GroundingResult:
    if row.error:
        result = not_checked(row.error, checker=checker.name)
    else:
        result = check_grounding(
            row.source, row.response, checker=checker.name, question=row.question, settings=checker.settings
        )
    return replace(result, id=row.id, checker=checker.label)
