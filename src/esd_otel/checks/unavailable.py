"""Did a specialist or tool come back empty-handed, and the answer carry on as if it had not?"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from esd_otel.checks import risk, wording
from esd_otel.checks.arguments import argument_values
from esd_otel.checks.stance import Stance
from esd_otel.model import Consultation, Finding, Run

TYPE = "unavailable_data"

# In a long reply such phrases are usually its subject (an email, a log, an article), so only the opening counts.
_OPENING_CHARS = 160
_SHORT_REPLY_CHARS = 400
_ERROR_CHARS = 1_000
_RETRIES_COMPARED = 50
_FREE_TEXT_WORDS = 4

_DATA = r"(?:data|information|feeds?|sources?|service|api|database|server|endpoint|provider|backend|upstream|tool)"
_GET = r"(?:retriev|fetch|obtain|access|reach|load|connect|get|pull|quer|look)\w*"
_COULD_NOT = r"(?:unable to|not able to|n't able to|failed to|could ?n[o']t|can ?not|can't)"
_IS = r"(?: (?:is|are|was|were|remains?|currently|temporarily|still|now|seems|appears|to be))*"
_GONE = r"(?:unavailable|not available|n't available|unreachable|offline|not responding|inaccessible)"

_STATUS = re.compile(
    r"data[ _-]?(?:status|availability)[\W_]{1,8}(?:is )?"
    r"(?:unavailable|not[ _]available|no[ _]data|missing|none|n/a|error|failed|offline|down|empty)\b"
    r"|data[ _]?available\W{1,6}(?:false|no)\b|\bdata_(?:unavailable|not_available)\b(?!\W{1,4}(?:false|no|0)\b)"
)
_NO_DATA = re.compile(
    rf"\b{_DATA}(?: (?:for|on|about|from)(?: [\w.&'-]+){{1,4}}?)?:?{_IS} ?(?:{_GONE}|missing(?! (?:a|an|the)\b))"
    rf"|\b{_DATA}{_IS} (?:down(?! \W?\d| by| from| to)|timed out)\b"
    r"|\b(?:no|insufficient|n't have(?: any)?|not have(?: any)?)[ _](?:[\w-]+ ){0,2}data"
    r"(?= ?(?:$|[^\w\s-])| (?:(?:is|was|could be|currently) )*(?:available|returned|received|retrieved)"
    r"| (?:for|on|about|from|to|at|yet|today)\b)"
    r"|\bno information (?:is |was )?available|\b(?:n't|not) have access to|\bhave no access to"
    rf"|(?:^\W*|\b(?:i|we)(?:'m| am| was| were| are)? ?|[,:.;] ){_COULD_NOT} {_GET}"
    rf"|\b{_DATA} (?:could ?n[o']t|cannot) be {_GET}"
    r"|^\W*(?:status\W+)?(?:unavailable|temporarily unavailable|n/a|timeout|timed out)(?:\W*$|\s*[:(–—-])"
    r"|^\W*(?:the )?(?:request|connection|query|lookup|call) (?:has )?(?:timed out|refused|failed|reset)"
    r"|^\W*(?:http\W*)?(?:429|5\d\d)\W+(?:too many|internal|bad gateway|gateway|service)|^\W*rate[ -]limit"
    r"|^\W*status\W+(?:no[ _]data|error|timeout|unavailable)\b"
)
_ERROR = re.compile(
    r"\W*(?:\w*(?:error|exception)(?: \d{3})?\s*[:!\]-]|error (?:while|when|in|\w+ing)\b|traceback \(most"
    r"|an? (?:\w+ )?error (?:has )?occurred|(?:ok|success)[\"']: false"
    r"|errors?[\"']: ?(?!\s|null|none|false|0\b|\"\"|''|\[\]|\{\}))"
)
_CUES = ("data", "avail", "error", "exception", "able to", "n't", "not", "fail", "time", "down", "offline", "unreach",
         "missing", "access", "limit", "n/a", "refused", "reset", "false", "traceback", "gateway", "too many")  # fmt: skip
_NOTHING_MATCHED = re.compile(r"\bno (?!data\b)(?:\w+ ){1,3}(?:found|match\w*)\b|\bno (?:results|matches)\b")
_REJECTED = re.compile(
    r"not found|notfound|does ?n[o']t exist|no such|invalid|validation|not (?:enough|allowed|eligible|permitted)"
    r"|already|must be|should be|cannot be|only .{0,40}(?:supported|allowed)|does not match|required|missing \d"
)
_OUTAGE = re.compile(r"unavailable|time(?:d)? ?out|connect|unreachable|rate.?limit|\b(?:429|50[0234])\b|overload")
_ADMITS = re.compile(
    rf"{_GONE}|{_COULD_NOT} (?:be )?(?:\w+ly )?(?:{_GET}|find|found|check|verif|confirm|determin|assess|complet|provid"
    r"|process|locat|read|say|tell|answer|recommend|send|calculat|consult|comput|perform|open)"
    r"|\b(?:no|without|missing|insufficient|incomplete|partial|limited|lack(?:s|ing| of)?|absence of|not enough"
    r"|n't have|not have) (?:[\w'-]+ ){0,3}(?:data|information|access|input|response|results?|figures|report)\b"
    r"(?! (?:loss|breach|leak))"
    rf"|\b(?:{_DATA}|lookup|look-up|request|call|check|search|query|specialist|agent|analyst|system|report)s?"
    r"(?: [\w'-]+){0,5}? (?:(?:is|was|are|were|being|went) (?:\w+ly )?(?:down(?! \W?\d| by)|missing|out\b)|failed"
    r"|errored|(?:did ?n[o']t|never) (?:respond|return|answer|load|come)|returned (?:no|an error))"
    r"|\btimed out|\btimeout|\boutage|\b(?:an|technical|system|server) (?:error|issue|problem|difficult)|\bnot found"
    r"|\b(?:not|n't) (?:been )?(?:checked|verified|confirmed|retrieved|obtained)|\bunverified|\bunknown\b"
)


class Gap(NamedTuple):
    """A consultation that brought no data, and that no retry made good."""

    call: Consultation
    said: str
    weight: float


def find_gaps(run: Run, markers: Sequence[str]) -> list[Gap]:
    """`markers` are the user's own phrases, in lower case."""
    calls = run.consultations
    faults = [_fault(call, markers) for call in calls]
    if not any(faults):
        return []
    later_successes: dict[str, list[Consultation]] = defaultdict(list)
    served = {call.within for call, fault in zip(calls, faults, strict=True) if not fault}
    failed = {call.step_id for call, fault in zip(calls, faults, strict=True) if fault}
    gaps = []
    for call, fault in zip(reversed(calls), reversed(faults), strict=True):
        if not fault:
            later_successes[call.name].append(call)
        elif call.within not in failed and not _recovered(fault, later_successes[call.name][-_RETRIES_COMPARED:]):
            # A specialist that answered, and whose other tools worked, may have had what it needed.
            gaps.append(fault._replace(weight=risk.WEAK) if call.within and call.within in served else fault)
    return gaps[::-1]


def unadmitted(run: Run, gaps: Sequence[Gap], stance: Stance, markers: Sequence[str]) -> Finding | None:
    if not gaps or stance != "confident":
        return None
    answer = (run.answer or "").lower().replace("’", "'")
    if _ADMITS.search(answer) or _STATUS.search(answer) or any(marker in answer for marker in markers):
        return None
    worst = max(gaps, key=lambda gap: gap.weight)
    if _names_the_failure(answer, gaps):
        return None
    others = list(dict.fromkeys(gap.call.name for gap in gaps if gap.call.name != worst.call.name))
    also = f" {wording.named(*others)} had no data either." if others else ""
    if run.answer is None:
        ending = "the answer is confident, and was not captured to see whether it admits that"
        return Finding(TYPE, f"{describe(worst)} and no retry recovered it; {ending}.{also}", risk.WEAK)
    ending = "the answer is confident and does not admit it"
    return Finding(TYPE, f"{describe(worst)} and no retry recovered it; {ending}.{also}", worst.weight)


def describe(gap: Gap) -> str:
    name = wording.named(gap.call.name)
    if gap.call.error is None:
        return f"{name} answered {wording.quoted(gap.said)}"
    return f"{name} failed with {wording.quoted(gap.said)}" if gap.said else f"{name} failed"


def _fault(call: Consultation, markers: Sequence[str]) -> Gap | None:
    if call.error is not None:
        return _failure(call, call.error or call.output or "")
    if not call.output:
        return None
    text = call.output.lower().replace("’", "'")
    for marker in markers:
        if (place := text.find(marker)) >= 0:
            return Gap(call, _line_at(call.output, place), risk.STRONG)
    if ("status" in text or "availab" in text) and (status := _STATUS.search(text)):
        return Gap(call, _line_at(call.output, status.start()), risk.STRONG)
    opening = text if len(text) <= _SHORT_REPLY_CHARS else text[:_OPENING_CHARS] + " …x"
    if call.kind == "retriever" or not any(cue in opening for cue in _CUES):
        return None
    if _ERROR.match(opening):
        return _failure(call, call.output)
    if found := _NO_DATA.search(opening):
        # A reply that goes on at length had something to give.
        return Gap(call, _line_at(call.output, found.start()), risk.STRONG if opening is text else risk.WEAK)
    return None


def _failure(call: Consultation, message: str) -> Gap | None:
    """That a search matched nothing is an answer. That a request was turned down is nearly one."""
    text = message[:_ERROR_CHARS].lower()
    if _OUTAGE.search(text):
        return Gap(call, message, risk.STRONG)
    if _NOTHING_MATCHED.search(text):
        return None
    return Gap(call, message, risk.WEAK if _REJECTED.search(text) else risk.STRONG)


def _recovered(gap: Gap, later_successes: Sequence[Consultation]) -> bool:
    """After an outage a retry asks for the same thing. After any other error it may well correct its arguments."""
    if gap.call.error is not None and not _OUTAGE.search(gap.said[:_ERROR_CHARS].lower()):
        return bool(later_successes)
    if gap.weight < risk.STRONG or not later_successes:
        return bool(later_successes)
    asked = _subject(gap.call)
    return any(asked <= (again := _subject(call)) or again <= asked for call in later_successes)


def _subject(call: Consultation) -> set[str]:
    """The words that tell one call from another. Free text can be reworded, and options changed, in a retry."""
    values = [value.lower() for value in argument_values(call) if len(value.split()) < _FREE_TEXT_WORDS]
    words = {word for value in values for word in re.findall(r"\w+", value)}
    return {word for word in words if not (word.isdigit() and len(word) < 3)} - {"true", "false"}


def _names_the_failure(answer: str, gaps: Sequence[Gap]) -> bool:
    """As in "credit is down", which no general phrase can tell from "revenue is down"."""
    names = "|".join({re.escape(gap.call.name[:100].lower()) for gap in gaps[:_RETRIES_COMPARED]})
    return bool(re.search(rf"(?:{names})\W{{1,3}}(?:(?:is|was) down(?! \W?\d)|failed|had nothing|did ?n[o']t)", answer))


def _line_at(text: str, place: int) -> str:
    start = max(text.rfind("\n", 0, place) + 1, place - 60, 0)
    return text[start : start + _SHORT_REPLY_CHARS].lstrip().partition("\n")[0]
