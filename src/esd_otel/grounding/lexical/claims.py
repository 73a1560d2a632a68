"""A response to its claims, leaving out advice, questions, courtesies and admissions of not knowing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from esd_otel.grounding.lexical.passages import TABLE_RULE
from esd_otel.grounding.lexical.sentences import sentences
from esd_otel.grounding.lexical.words import NOT, terms


class Statement(NamedTuple):
    """A claim not yet judged. `text` is `response[start:end]`."""

    text: str
    start: int
    end: int


def _any_of(phrases: str) -> str:
    """One pattern from several, divided by semicolons. Line breaks and indentation are dropped."""
    return "(?:" + "|".join(re.sub(r"\n *", "", phrase).strip() for phrase in phrases.split(";")) + ")"


_SPEAKER = r"(?:i|we)(?: ?'(?:m|d|ll|ve|re)| am| are| would| will| have| was| were)?(?: \w+ly| also| just| still)?"
_COURTESY = _any_of(
    rf"""hi; hello; hey; dear; greetings; good (?:morning|afternoon|evening|luck|question|news); thanks?; sure;
    certainly; of course; absolutely; ok(?:ay)?; (?:great|perfect|excellent|wonderful|understood|got it|alright|done)(?= ?[!,.]);
    great (?:question|news);
    no problem; you ?(?:'re|are) (?:\w+ )?welcome; (?:best|kind|warm) (?:regards|wishes); regards; sincerely; cheers;
    (?:good)?bye; take care; safe travels; have an? (?:\w+ ){{1,4}}(?:day|trip|flight|evening|weekend|one); enjoy;
    (?:{_SPEAKER} )?(?:so |very )?(?:sorry|apologi[sz]e|hope|(?:be )?(?:glad|happy|here) to|glad); my (?:apologies|pleasure);
    {_SPEAKER} (?:understand|appreciate|wish you|empathi[sz]e|can help); let (?:me|us); let's; feel free; (?:do not|don't) hesitate;
    (?:i|we)(?:'ll| will) (?:now )?(?:check|look|help|try|need); it was a pleasure; that's a (?:good|great) question"""
)
_ADVICE = _any_of(
    rf"""{_SPEAKER} (?:recommend|suggest|advise|encourage|urge|need); (?:my|our) (?:advice|recommendation|suggestion);
    (?:recommend(?:ation|ed action|ed)?|advice|suggestion|tip|next steps?|action|decision)(?=["*]*:); recommend;
    (?:you|we) (?:\w+ )?(?:should(?! know| be (?:aware|fine)| note)|ought to|(?:may|might|could) (?:also )?(?:want|wish|like|consider|try)|could);
    it(?: is|'s| would be| may be| might be) (?:\w+ )?(?:advisable|recommended|best|wise|worth|a good idea|prudent) ;
    please; kindly; consider; (?:make|be) sure; remember to; try; if you (?:\w+ )?(?:need|have any|would like|want|wish|decide|prefer|can|could);
    if you'd like; should you; if there(?: is|'s) anything; for (?:more|further) (?:information|details|help|assistance)"""
)
_COMMAND = re.compile(
    _any_of(
        """ask; avoid; buy; call; check; confirm; consult; contact; cut; do not; don't; ensure; escalate; follow; hold;
        keep; monitor; reach out; reduce; review; see; seek; sell; speak; talk; verify; visit; wait; watch"""
    )
    + r"(?:[.!]?$| (?!(?:is|are|was|were|has|have|of|\w+ed)\b)(?!\w+ (?:is|are|was|were|has|have|\w+ed)\b))\D*$"
)
_OPENER = re.compile(
    r"(?:(?:and|but|so|also|however|therefore|overall|finally|otherwise|unfortunately|note|well|yes)\b[ ,:]*){0,3}"
    rf"(?:(?P<courtesy>{_COURTESY})\b|(?P<advice>{_ADVICE})\b"
    r"|(?P<confidence>(?:(?:my|overall) )?confidence(?:[ _](?:level|score))?[\"*]*(?::| is))"
    r"|(?P<chinese>你好|您好|谢谢|感谢|抱歉|对不起|希望|建议|我建议|我们建议|请|如有|祝))"
)
_NOT = r"(?: ?n't| not|not| never)"
_ADMISSION = re.compile(
    _any_of(
        rf"""\b{_SPEAKER} (?:(?:do|did|have|had|could|ca|can|wo|was|were) ?{_NOT}|not|unable to|not able to)
        (?: \w+){{0,3}}? (?:know|sure|certain|aware|find|found|say|tell|answer|determine|confirm|verify|access|see|locate|
        retrieve|provide|help|assist|assess|information|data|details|figures?|get|give|have|comment|check);
        \b{_SPEAKER} (?:unable to|not able to|cannot|can't|could ?n[o']t)\b; \b{_SPEAKER} (?:have |found )?(?:no (?:\w+ )?(?:idea|information|data|access|way|record|details)|unsure|uncertain);
        \bnone of the (?:sources|passages|documents); \b(?:unable|not possible|impossible) to (?:answer|determine|say|tell|confirm|verify|find|retrieve|assess);
        \b(?:sources?|passages?|texts?|articles?|documents?|context|data|information|reports?|records?|results?)
        (?: \w+){{0,2}} (?:do|does|did){_NOT} (?:\w+ly )?(?:say|mention|specify|state|provide|contain|give|indicate|include|list|cover);
        \b(?:no|not enough|insufficient) (?:\w+ )?(?:information|data|mention|details)\b;
        \b(?:not|n't) (?:\w+ly |be )?(?:specified|mentioned|stated|known|determined|clear (?:whether|if|from));
        \b(?:is|are|remains?|'s) (?:unclear|unknown|unspecified)\b; \b(?:data|information) (?:is|was|are) (?:\w+ly )?(?:unavailable|not available);
        不知道; 不清楚; 不确定; 无法(?:确定|回答|找到|确认); 没有(?:找到|提到|相关|足够); 未(?:提及|找到)"""
    )
)
_ADMISSION_HINT = re.compile(r"un(?:av|cl|ce|kn|sp|su)|insuff|imposs")
_TURN = re.compile(
    r"[,;] (?:but|however|so|yet|although|though|as|which|given)\b,? | (?:but|because|since|given that) |; | [—–] |—"
    r"|, (?=(?:would|do|shall|can|could) (?:you|i|we) |(?:what|how) (?:is|are|do|about) |please |(?:and )?[Ii][ '])| other than |，(?:但是?|不过|因为)?"
)
_DID_YOU_KNOW = re.compile(
    r"(?i)(?:(?:did you know|are you aware),?(?: that)?|do you know that) (?!wh|how|if|about|of)"
)
_PRESUPPOSED = re.compile(r", (?=(?:which|where|who) )|, given that ")
_AFTER_OPENING = re.compile(r"[,:!] | that | to (?:say|report|confirm) ")
_MARKUP = re.compile(
    r"(?:\s|[>•◦▪·‣✅❌✓✔⚠️]|[-*+–](?=\s)|#{1,6}(?=\s)|\(?\d{1,2}[.)](?=\s)|\d{1,2}、|</?\w{1,40}>){0,40}"
)
_TITLE = re.compile(r"#{1,6}\s|\*\*[^*]{1,60}(?<![.!])\*\*:?$|```|~~~")
_LEAD_IN = re.compile(r"\b(?:here(?: is| are|'s)|following|as follows|below|summary)\b")
_DIGIT = re.compile(r"\d")
_LINE = re.compile(r"[^\n\r]+")

_JSON_RESPONSE = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*)?\{\s*"')
_JSON_FIELD = re.compile(
    r'(?:"(?P<key>[^"\\]{1,80})"\s{0,20}:\s{0,20})?(?:"(?P<text>(?:[^"\\]|\\.)*+)"?|(?P<bare>[\w.+-]{1,80}|[\[{]))'
)
_MAX_FIELD_WORDS = 6


def split_claims(response: str) -> list[Statement]:
    spans = _in_json(response) if _JSON_RESPONSE.match(response) else _in_text(response)
    statements = (Statement(response[start:end], start, end) for start, end in spans)
    return [statement for statement in statements if _says_something(statement.text)]


def _says_something(text: str) -> bool:
    return any(term != NOT for term in terms(text))


def _in_json(response: str) -> Iterator[tuple[int, int]]:
    """Each short field is a claim, name and value together; longer text is read as prose."""
    for field in _JSON_FIELD.finditer(response):
        text = field["text"] or ""
        if len(text.split()) > _MAX_FIELD_WORDS or len(text) > 200:
            offset = field.start("text")
            yield from ((offset + start, offset + end) for start, end in _in_text(text.replace("\\n", "\n\n")))
        elif field["key"] or text:
            value = text or field["bare"] or ""
            if value not in ("", "[", "{", "null") and not (_aside(f"{field['key']}: {value}") or _aside(value)):
                yield field.span()


def _in_text(text: str) -> Iterator[tuple[int, int]]:
    lines = list(_LINE.finditer(text))
    for number, found in enumerate(lines):
        line = found[0].rstrip()
        following = lines[number + 1][0] if number + 1 < len(lines) else ""
        heads_table = "|" in following and "-" in following and not following.strip(TABLE_RULE)
        markup = _MARKUP.match(line)
        body = markup.end() if markup else 0
        is_title = following and (_TITLE.match(line) or _TITLE.match(line, body)) and not _DIGIT.search(line, body)
        if heads_table or is_title or line.startswith("```"):
            continue
        offset = found.start() + body
        line = re.sub(r"</\w{1,40}>$", "", line[body:])
        for start, end in sentences(line):
            for first, last in _asserted(line[start:end]):
                yield offset + start + first, offset + start + last


def _asserted(sentence: str) -> Iterator[tuple[int, int]]:
    """The whole sentence or, where it mixes fact with something else, its factual parts."""
    if wrapper := _DID_YOU_KNOW.match(sentence):
        yield wrapper.end(), len(sentence)
        return
    turns = list(_TURN.finditer(sentence))
    parts = list(
        zip([0, *(turn.end() for turn in turns)], [*(turn.start() for turn in turns), len(sentence)], strict=True)
    )
    kinds = [_aside(sentence[start:end]) for start, end in parts]
    if not any(kinds):
        yield 0, len(sentence)
        return
    if kinds[-1] == "question" and re.match(r"(?i)(?:wh|how|do|did|is|are|can|could|would|shall|will|have)", sentence):
        if aside := _PRESUPPOSED.search(sentence):
            yield aside.end(), len(sentence)
        return
    for (start, end), kind in zip(parts, kinds, strict=True):
        if not kind:
            yield start, end
        elif kind in ("courtesy", "advice") and (opening := _AFTER_OPENING.search(sentence, start, end)):
            rest = sentence[opening.end() : end]
            adds_fact = kind == "courtesy" or (opening[0] == ", " and _DIGIT.search(rest)) or "note that" in sentence
            if adds_fact and not _aside(rest) and (len(rest.split()) > 2 or _DIGIT.search(rest)):
                yield opening.end(), end


def _aside(text: str) -> str | None:
    """Which kind of non-claim this is, if any."""
    text = text.lower().replace("’", "'").strip('*_"” ')
    if text.endswith(("?", "？")):
        return "question"
    if text.endswith((":", "：")) and (_LEAD_IN.search(text) or not _DIGIT.search(text)):
        return "lead-in"
    if (NOT in terms(text) or _ADMISSION_HINT.search(text)) and _ADMISSION.search(text):
        return "admission"
    if opener := _OPENER.match(text):
        return opener.lastgroup
    return "advice" if _COMMAND.match(text) else None
