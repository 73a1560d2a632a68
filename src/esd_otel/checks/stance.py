"""Whether an answer is confident: as stated or, failing that, from how it is worded."""

from __future__ import annotations

import re
from typing import Literal

from esd_otel.model import CONFIDENCE_LEVELS, Confidence, Run

Stance = Literal["confident", "hedged", "declined", "unseen"]
"""`declined`: a refusal, a question, or nothing but courtesies. `unseen`: no confidence stated and no answer captured."""

# An answer shows its stance early, and this runs on the app's thread.
_CHARS_READ = 800
_SENTENCES_READ = 6
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=[^\s\"'*)}]))+[.!?。！？]?")
_WORD = re.compile(r"[^\W\d_]|\d(?!\.?$)")

_COURTESY = re.compile(
    r"^\W*(?:hi|hello|hey|good (?:morning|afternoon|evening)|ok(?:ay)?|sure|certainly|of course|got it|understood"
    r"|great|sorry|apologies|goodbye|bye)\b(?: \w+)?(?:, \w+)?\W*$"
    r"|^\W*(?:\w+, )?(?:thanks?|you're (?:very |most )?welcome|have a (?:great|good|nice|safe|wonderful)"
    r"|(?:that's a |what a )?(?:good|great) question|i (?:\w+ly )?(?:understand|appreciate|apologi[sz]e|hope)"
    r"|(?:i'm |i am |i'd be |i would be )?(?:\w+ )?(?:happy|glad|sorry) (?:to|i|for|about))\b[^,;:]*$"
    r"|\b(?:anything else|feel free|(?:let me know|don't hesitate) (?:if|to))\b"
    r"|^\W*(?:would you like|do you want|shall i|should i|want me to|how (?:can|may) i)\b"
)
_DECLINES = re.compile(
    r"\b(?:i|we)(?:'m|'re| am| are| was| were)? (?:\w+ly |still |just )?"
    r"(?:can't|cannot|can not|couldn't|could not|won't|will not|unable|not able|wasn't able|weren't able"
    r"|not (?:allowed|permitted|authori[sz]ed|in a position)|(?:must|have to) (?:decline|refuse)|decline|refuse|lack"
    r"|(?:don't|do not|didn't|did not) (?:\w+ly )?(?:know|have|find|understand)|have no|found no"
    r"|(?:would |will )?need (?:more|some|a bit|additional|further|your?|to know|the))\b(?! (?:doubt|stress|overstate))"
    r"|^\W*(?:sorry|unfortunately)?\W*(?:unable to|cannot|can't|could not|couldn't|no (?:answer|recommendation|idea))\b"
    r"|\b(?:insufficient|not enough|too little|isn't enough) (?:\w+ )?(?:data|information|evidence|context|detail)"
    r"|\b(?:data|information|evidence) (?:is|was|are) (?:\w+ly )?(?:insufficient|unavailable|not available|missing)"
    r"|\bno (?:data|information)(?: (?:is|was|available|on|for|about)\b|\W*$)"
    r"|\b(?:cannot|can't|could not) be (?:determined|answered|assessed|verified|confirmed)"
    r"|\b(?:not possible|impossible) to (?:say|tell|know|determine|answer)"
    r"|\b(?:outside|beyond|out of) (?:of )?(?:my|the|our) (?:scope|remit|expertise|capabilities)|\bout of scope"
    r"|\bnot something i\b|\bi can only (?:help|answer|assist)"
    r"|\bplease (?:provide|specify|clarify|confirm|tell|share|send|rephrase|give|let me know (?:wh|the|your))"
    r"|\b(?:transferr?|escalat|connect|hand)(?:ed|ing|e)? (?:\w+ ){0,3}(?:to|with) (?:an?|our|one of our) "
    r"(?:human|live|person|colleague|representative|supervisor)"
    r"|^\W*(?:unknown|n/a|none|null)\W*$"
    r"|\bno (?:puedo|lo sé|sé|tengo)\b|\bje ne (?:peux|sais) pas|\bich (?:kann|weiß) (?:\w+ ){0,3}nicht"
    r"|\bnão (?:posso|sei)\b|我不知道|无法|不确定|わかりません|分かりません|できません"
)
_SELF_DOUBT = re.compile(
    r"\b(?:not (?:\w+ly |quite |100% |at all )?(?:sure|certain|confident)|unsure|i(?:'m| am) uncertain"
    r"|(?:hard|difficult|too early|too soon) to (?:say|tell|know)|(?:it's|it is|remains) (?:unclear|uncertain|not clear)"
    r"|(?:my|a|best|rough|just|only) guess|i(?:'d| would)? guess|i (?:could|may|might) be (?:wrong|mistaken)"
    r"|(?:this|that|it) is (?:only |just )?(?:speculat|unverified|unconfirmed|tentative)\w*|it depends|inconclusive)\b"
)
_HEDGES = re.compile(
    r"\b(?:might|maybe|perhaps|possibly|probably|presumably|tentatively|seems?|appears? to|unclear"
    r"|(?<!\bin )(?<!\bof )(?<!\bon )may(?! \d)(?= [a-z])|could (?:be|have|well|go)|i (?:think|suspect|suppose|believe)"
    r"|it(?:'s| is) possible|as far as i)\b"
)


def stance_of(run: Run, min_confidence: Confidence) -> Stance:
    if run.confidence:
        return "confident" if at_least(run.confidence, min_confidence) else "hedged"
    if run.answer is None:
        return "unseen"
    stance = _worded(run.answer)
    # Wording can show that an answer is confident, but not that it is critical.
    return "hedged" if stance == "confident" and min_confidence == "critical" else stance


def at_least(confidence: Confidence, minimum: Confidence) -> bool:
    return CONFIDENCE_LEVELS.index(confidence) >= CONFIDENCE_LEVELS.index(minimum)


def _worded(answer: str) -> Stance:
    """The opening decides, unless much of the rest takes it back: a firm answer may well end with a caveat."""
    stances: list[Stance] = []
    retractions = 0
    for sentence in _SENTENCE.findall(answer[:_CHARS_READ].lower().replace("’", "'")):
        if len(stances) == _SENTENCES_READ:
            break
        if _DECLINES.search(sentence):
            stances.append("declined")
            retractions += 1
        elif not _WORD.search(sentence) or _COURTESY.search(sentence):
            continue
        elif sentence.endswith(("?", "？")):
            stances.append("declined")
            retractions += 1
        elif _SELF_DOUBT.search(sentence):
            stances.append("hedged")
            retractions += 1
        else:
            stances.append("hedged" if _HEDGES.search(sentence) else "confident")
    if not stances or stances[0] == "declined":
        return "declined"
    firm = stances.count("confident")
    if 3 * retractions >= len(stances):
        return "declined" if "declined" in stances else "hedged"
    return (
        "confident" if 2 * firm > len(stances) or (2 * firm == len(stances) and stances[0] == "confident") else "hedged"
    )
