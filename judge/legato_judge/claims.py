"""Finds what a sentence claims about the world. Courtesies and admissions of not knowing claim nothing.

The patterns are English. In other languages every sentence is taken for a claim.
"""

import re

_SOURCES = (
    r"(?:sources?|documents?|documentation|docs|passages?|context|texts?|articles?|excerpts?|materials?|information"
    r"|(?:search\s|tool\s)?results?|knowledge\sbase)"
)
_GIVEN = r"(?:provided|given|available|supplied|retrieved|above|attached|shared)"
_THE_SOURCES = rf"(?:(?:the|these|those|this|your|my) )?(?:{_GIVEN} )?{_SOURCES}(?: (?:you |I )?(?:{_GIVEN}|have))?"
_TELL = (
    r"(?:say|said|state|mention|specif|provid|contain|includ|giv|offer|cover|address|discuss|detail|list|indicat"
    r"|explain|describ|answer|tell|show|clarif|have|confirm|identif|defin)\w*"
)
_NOT = r"(?:n't|\s?not)"
_ADMISSION = re.compile(
    rf"""\b(?:
        (?:I|we)(?:'m|\ am|\ was|\ are)?\ (?:\w+ly\ )?(?:unable|unsure|unaware|not\ (?:able|sure|certain|aware))
        | I\ (?:\w+ly\ )?(?:do|did|ca|can|could|was|have|wo){_NOT} | I\ (?:have|found|see)\ no
        | we\ (?:do|could|can){_NOT}\ (?:have|find|know)
        | {_SOURCES}(?:\ \w+){{0,3}}?\ (?:do|does|did){_NOT}\ (?:\w+ly\ )?{_TELL}
        | {_SOURCES}(?:\ \w+){{0,2}}?\ (?:(?:is|are)\ silent|{_TELL}\ (?:no|nothing)|makes?\ no|lacks?)
        | (?:none|neither)\ of\ the\ (?:\w+\ )?{_SOURCES} | nothing\ in\ the\ (?:\w+\ )?{_SOURCES}
        | (?:it|they)\ do(?:es)?{_NOT}\ (?:\w+ly\ )?(?:say|state|mention|specify)
        | (?:no|not\ enough|insufficient)\ (?:\w+\ )?(?:information|mention|details?|indication)
        | (?:not|\w+n't)\ (?:\w+ly\ )?(?:mentioned|specified|stated)
        | (?:not|\w+n't)\ (?:\w+\ ){{0,2}}(?:in|from|by)\ the\ (?:\w+\ )?{_SOURCES}
        | it(?:'s|\ is)\ (?:unclear|not\ clear) | (?:cannot|can't)\ be\ (?:determined|answered)
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_COURTESY = re.compile(
    r"""\b(?:
        let\ me\ know | feel\ free | hope\ (?:this|that|it)\ helps | (?:happy|glad|here)\ to\ (?:help|assist)
        | you(?:'re|\ are)\ welcome | (?:good|great|interesting|excellent)\ question | I\ apologi[sz]e
        | if\ you\ (?:have|need)\ (?:any\ )?(?:more|other|further|additional)\ (?:questions|help|assistance)
        | (?:if\ you\ (?:can|could)|please)\ (?:provide|share|clarify|specify|consult|refer|contact)
        | (?:you\ (?:may|might)\ (?:want|need|wish)\ to|I(?:'d|\ would)?\ (?:recommend|suggest)(?:\ you)?|best\ to)
          \ (?:check|consult|contact|refer|visit|reach|look|ask)\w*
    )\b | ^(?:thanks?|hello|hi|sure|certainly|of\ course|okay|ok|(?:I'm\ |I\ am\ )?sorry|I'm\ glad)\b[^,:]{0,40}$""",
    re.VERBOSE | re.IGNORECASE,
)
_ATTRIBUTION = re.compile(
    rf"\b(?:(?:according to|based on|as per|as \w+ in) {_THE_SOURCES}(?: \d+)?|{_THE_SOURCES}(?: \d+)? (?:also )?"
    rf"{_TELL} that|(?:passage|source|document) (?:id )?\d+|^here(?: is| are|'s))\b",
    re.IGNORECASE,
)
# What follows one of these stands apart from an admission: "The sources do not say, but it was 1950."
_TURN = re.compile(
    r"[;:—]|,? \b(?:but|however|although|though)\b|(?:(?<= it)|(?<= this| that)), and "
    r"|, (?:and )?(?=(?:it|he|she|they|the \w+) (?:is|was|are|were) )"
)
_LONGEST_HEADING = 50


def admits_not_knowing(sentence: str) -> bool:
    return bool(_ADMISSION.search(sentence))


def claim_in(sentence: str) -> str:
    """The part of the sentence that sources could support. It may be empty."""
    if sentence.endswith(("?", "？")) or (sentence.endswith(":") and len(sentence) <= _LONGEST_HEADING):
        return ""
    if _claims_nothing(sentence):
        sentence = " ".join(clause for clause in _TURN.split(sentence) if not _claims_nothing(clause.strip()))
    return _ATTRIBUTION.sub("", sentence)


def _claims_nothing(text: str) -> bool:
    return admits_not_knowing(text) or bool(_COURTESY.search(text))
