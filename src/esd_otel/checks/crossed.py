"""One tool asked about several things, and an answer that gives one of them another's result.

Every word of such a claim is in the evidence, so only the pairing of calls with their results shows the mistake.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from esd_otel.checks import wording
from esd_otel.checks.arguments import argument_values
from esd_otel.model import Claim, Consultation

_MAX_CALLS = 200
_MAX_TOOLS = 10
_LABEL = re.compile(r"[^\W\d_]{3,20}(?: [^\W\d_]{2,20})?")
_SUBJECT = re.compile(r"\w[\w .-]{1,38}\w")
_LIST_JOINT = re.compile(r"[\s,&/*]*(?:(?:and|or)\b[\s*]*)?(?:in )?")
_UNRELATED = re.compile(r"\d|\b(?:not|no|than|unlike|except|instead|if|from)\b|n't")
_MAX_LINK_WORDS = 5


class Results:
    """What one tool said of each subject, where it says it in a word or two."""

    def __init__(self, calls: dict[str, Consultation]) -> None:
        self.calls = calls
        self.labels = {subject: (call.output or "").strip().lower() for subject, call in calls.items()}
        terms = sorted({*calls, *self.labels.values()}, key=lambda term: (-len(term), term))
        self._terms = re.compile(rf"\b(?:{'|'.join(map(re.escape, terms))})\b")

    def contradicted(self, claim: Claim) -> Claim | None:
        """A subject is misreported when labels stand next to it, on either side, and none is its own."""
        text = claim.claim.lower()
        in_order = "respectively" in text
        beside: dict[str, set[str]] = defaultdict(set)
        for left, right in pairwise(self._lists(text)):
            link = text[left[-1].end() : right[0].start()]
            subjects, labels = (left, right) if left[0][0] in self.calls else (right, left)
            related = len(link.split()) <= _MAX_LINK_WORDS and not _UNRELATED.search(link)
            if subjects[0][0] in self.calls and labels[0][0] not in self.calls:
                if in_order and len(subjects) == len(labels) > 1:
                    for mention, label in zip(subjects, labels, strict=True):
                        beside[mention[0]].add(label[0])
                    continue
                for subject in {mention[0] for mention in subjects}:
                    # A doubtful link cannot convict, but it can acquit.
                    beside[subject].update(label[0] for label in labels if related or label[0] == self.labels[subject])
        for subject, given in sorted(beside.items()):
            if given and self.labels[subject] not in given:
                call = self.calls[subject]
                said = f"{wording.quoted(call.output or '')} for {wording.quoted(call.input or '')}"
                reason = f"{wording.named(call.name)} answered {said}."
                return replace(
                    claim,
                    status="CONTRADICTED",
                    reason=reason,
                    evidence=call.output,
                    source=call.name,
                    step_id=call.step_id,
                )
        return None

    def _lists(self, text: str) -> list[list[re.Match[str]]]:
        """Mentions in order, with "Lisbon, Oslo and Rome" as one."""
        lists: list[list[re.Match[str]]] = []
        for mention in self._terms.finditer(text):
            last = lists[-1][-1] if lists else None
            alike = last and (last[0] in self.calls) == (mention[0] in self.calls)
            if last and alike and _LIST_JOINT.fullmatch(text[last.end() : mention.start()][:20]):
                lists[-1].append(mention)
            else:
                lists.append([mention])
        return lists


def labelled_results(consultations: Iterable[Consultation]) -> list[Results]:
    by_tool: dict[str, list[Consultation]] = defaultdict(list)
    for call in consultations:
        if call.error is None and call.output and _LABEL.fullmatch(call.output[:50].strip()):
            by_tool[call.name].append(call)
    repeated = [same[:_MAX_CALLS] for same in by_tool.values() if len(same) > 1]
    return [Results(calls) for same in repeated[:_MAX_TOOLS] if (calls := _by_subject(same))]


def _by_subject(calls: list[Consultation]) -> dict[str, Consultation]:
    """Empty unless one argument tells the calls apart, and their results differ."""
    arguments = [{value.lower() for value in argument_values(call)} for call in calls]
    shared = set.intersection(*arguments)
    by_subject: dict[str, Consultation] = {}
    for call, values in zip(calls, arguments, strict=True):
        subject, *more = values - shared or {""}
        if more or not _SUBJECT.fullmatch(subject) or by_subject.setdefault(subject, call).output != call.output:
            return {}
    return by_subject if len({call.output for call in calls}) > 1 else {}
