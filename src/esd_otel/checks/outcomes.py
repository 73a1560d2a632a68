"""The ways that a tool says it has no data, and that an answer admits it. All are matched in lower case."""

import re

from esd_otel.checks.phrases import Phrases

_DATA = r"(?:data|information|feeds?|sources?|service|api|database|server|endpoint|provider|backend|upstream|tool)"
_GET = r"(?:retriev|fetch|obtain|access|reach|load|connect|get|pull|quer|look)\w*"
_COULD_NOT = r"(?:unable to|(?:not|wasn't|weren't) able to|failed to|could ?n[o']t|can ?not|can't)"
_IS = r"(?: (?:is|are|was|were|remains?|currently|temporarily|still|now|seems|appears|to be)){0,4}"
_GONE = r"(?:unavailable|(?:not|isn't|aren't|wasn't|weren't) (?:\w+ly )?(?:available|responding)|unreachable|offline)"
_DOWN = r"down\b(?! \W?\d| by| from| to| [a-z]+ly)"

DATA_STATUS = re.compile(
    r"data(?:[ _-]?(?:status|availability)[\W_]{1,8}(?:is )?"
    r"(?:unavailable|not[ _]available|no[ _]data|missing|n/a|error|failed|offline|down)\b"
    r"|[ _]?available\W{1,6}(?:false|no)\b|_(?:unavailable|not_available)\b(?!\W{1,4}(?:false|no|0)\b))"
)
"""Leaves no doubt, wherever in a reply it stands."""

NO_DATA = Phrases(
    rf"{_DATA}(?: (?:for|on|about|from)(?: [\w.&'-]+){{1,4}}?)?:?{_IS} (?:{_GONE}|missing(?! (?:a|an|the)\b))",
    rf"{_DATA}(?:{_IS} (?:{_DOWN}|timed out)| (?:could ?n[o']t|cannot) be {_GET})",
    r"(?:no|insufficient|(?:don't|not) have(?: any)?)[ _](?:[\w-]+ ){0,2}data(?= ?(?:$|[^\w\s-])"
    r"| (?:(?:is|was|could be|currently) ){0,2}(?:available|returned|received|retrieved|found)"
    r"| (?:for|on|about|from|at|yet|today)\b)",
    r"no information (?:is |was )?available|(?:don't|not) have access to|have no access to",
    rf"^(?:(?:sorry|unfortunately|warning|\w+(?=:))\W+)?{_COULD_NOT} {_GET}",
    rf"(?:i|we)(?:'m| am| was| were| are)? {_COULD_NOT} {_GET}",
    r"^(?:\w+: )?(?:(?:temporarily |currently )?unavailable|not available|n/a|timeout|timed out)(?:\W*$|\s*[:(,.–—-])",
    r"^(?:the )?(?:request|connection|query|lookup|call) (?:has )?(?:timed out|refused|failed|reset)",
    r"^(?:http\W*)?(?:429|5\d\d)\W+(?:too many|internal|bad gateway|gateway|service)|rate[ -]limit(?:ed| exceeded)",
    r"^status\W+(?:no[ _]data|error|timeout|unavailable)\b",
    r"^(?:(?!status)[^{\[])*status\W{1,5}(?:no[ _]data|unavailable)\b(?!.*status)",
    r"error[\"']: ?[\"'][^\"']{0,60}(?:unavailable|time(?:d )?out|connection)",
)
ERROR = Phrases(
    r"^\w*(?:error|exception)(?: \d{3})?(?:\s*[:!\]]| -|$)|error (?:while|when|in|\w+ing)\b|traceback \(most",
    r"^an? (?:\w+ )?error (?:has )?occurred|(?:ok|success)[\"']: ?false",
    r"^(?:\w+[\"']: ?(?:null|none), ?[\"'])?errors?[\"']: ?(?!\s|null|none|false|0\b|\"\"|''|\[\]|\{\})",
)
CUES = (
    "availab", "data", "err", "exception", "able to", "n't", "not have", "not resp", "not be ", "not ret", "cannot",
    "can not", "could not", "fail", "timeout", "timed", "down", "offline", "unreach", "missing", "access", "limit",
    "n/a", "refused", "reset", "false", "traceback", "gateway", "too many",
)  # fmt: skip
"""`NO_DATA` and `ERROR` need one of these, and most replies are spared the slower search for lack of one."""

OUTAGE = re.compile(r"unavailable|time(?:d)? ?out|connect|unreachable|rate.?limit|\b(?:429|50[0234])\b|overload")
NOTHING_MATCHED = Phrases(r"no (?!data\b)(?:\w+ ){1,3}(?:found|match\w*)\b", r"no (?:results|matches)\b")
REJECTED = re.compile(
    r"not ?found|does ?n[o']t (?:exist|match)|no such|invalid|validation|not (?:enough|allowed|eligible|permitted)"
    r"|already|(?:must|should|cannot) be|only .{0,40}(?:supported|allowed)|required"
)

ADMISSION = Phrases(
    _GONE,
    rf"(?:i|we)(?:'m| am| was| were| are)? {_COULD_NOT} (?!stress|overstate|emphasi)",
    rf"{_COULD_NOT} (?:be )?(?:\w+ly )?(?:{_GET}|find|found|check|verif|confirm|determin|assess|complet|provid|process"
    r"|locat|read|say|tell|answer|recommend|send|calculat|consult|comput|perform|open)",
    r"(?:no|without|missing|insufficient|incomplete|partial|limited|lack(?:s|ing)?|absence|not enough"
    r"|(?:don't|didn't|not) (?:have|get|receive)) (?:[\w'-]+ ){0,3}(?:data|information|access|input|response|results?"
    r"|figures|report|feed)\b(?! (?:loss|breach|leak))",
    rf"(?:{_DATA}|lookup|look-up|request|call|check|search|query|specialist|agent|analyst|desk|system|report)s?"
    rf"(?: (?:for|to|on|of|from)(?: [\w'-]+){{1,4}}?)? "
    rf"(?:(?:is|was|are|were|being|went) (?:\w+ly )?(?:{_DOWN}|missing|incomplete)|failed"
    r"|errored|(?:did ?n[o']t|never) (?:respond|return|answer|load|come)|(?:returned|had|has) (?:no|an error))",
    rf"{_DATA} {_DOWN}|timed out|timeout|outage|not found|unverified|unknown\b",
    r"(?:have|had|got|heard|received) nothing (?:back|from)\b|(?:not|haven't|didn't) heard? back|no reply\b",
    r"(?:an|technical|system|server) (?:error|issue|problem|difficult)",
    r"(?:not|wasn't|weren't|haven't|hasn't) (?:been )?(?:checked|verified|confirmed|retrieved|obtained)",
)


def failure_of(*names: str) -> Phrases:
    """As in "credit is down", which no general phrase can tell from "revenue is down"."""
    return Phrases(
        *(rf"{re.escape(name)}\W{{1,3}}(?:(?:is|was) {_DOWN}|failed|had no|returned no|did ?n[o']t)" for name in names)
    )
