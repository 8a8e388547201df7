"""Finds what a sentence claims about the world. Courtesies and admissions of not knowing claim nothing.

The patterns are English, except for a rough test of admissions in ten other languages.
"""

import re

from legato_judge.sentences import HEADING_MARK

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
        | I\ (?:\w+\ ){{1,8}}(?:could|ca|did){_NOT}\ (?:find|locate|see) | something\ I\ can
        | there(?:'s|\ is|\ was)\ nothing\ (?:about|on|regarding) | no\ (?:relevant|matching)\ {_SOURCES}
        | (?:outside|beyond)\ (?:the\ scope\ of\ |of\ )?{_THE_SOURCES.replace(" ", "[ ]")}
        | {_SOURCES}(?:\ \w+){{0,2}}?\ only\ (?:cover|discuss|address|describ)\w*
        | ^(?:unknown|not\ found|no\ answer)(?=\W*$)
        | it(?:'s|\ is)\ (?:unclear|not\ clear) | (?:cannot|can't)\ be\ (?:determined|answered)
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
# German, Dutch, French, Spanish, Portuguese, Italian, Russian, Chinese, Japanese and Korean. A clause that has both a
# word for the sources and a negation is taken for an admission.
_FOREIGN_SOURCES = re.compile(
    r"\b(?:do[ck]ument|informa[tcçz]|[ck]onte[xs]t|quellen|angaben|bronnen|fuentes|font(?:es|i)\b|sources"
    r"|документ|информаци|источник|контекст)|资料|資料|文档|文書|信息|情報|上下文|문서|정보|자료",
    re.IGNORECASE,
)
_FOREIGN_NEGATION = re.compile(
    r"\b(?:nicht|kein\w*|niet|geen|pas|aucune?|ningun[ao]|não|nenhuma?|nessun\w*|не|нет"
    r"|non (?:\w+ )?(?:cont[ie]en|menzion|forni|ho\b|sono\b|è)\w*|no (?:se )?(?:contien|mencion|incluy|proporcion)\w*"
    r"|no (?:hay|tengo|encuentro|aparece))\b|没有|未提|无法|ません|없|않",
    re.IGNORECASE,
)
_COURTESY = re.compile(
    r"""\b(?:
        (?:let\ me|I'll|I\ will)\ (?:check|look|search|find|see)
        | let\ me\ know | feel\ free | hope\ (?:this|that|it)\ helps | (?:happy|glad|here)\ to\ (?:help|assist)
        | you(?:'re|\ are)\ welcome | (?:good|great|interesting|excellent)\ question | I\ apologi[sz]e
        | if\ you\ (?:have|need)\ (?:any\ )?(?:more|other|further|additional)\ (?:questions|help|assistance)
        | (?:if\ you\ (?:can|could)|please)\ (?:provide|share|clarify|specify|consult|refer|contact)
        | (?:you\ (?:may|might)\ (?:want|need|wish)\ to|I(?:'d|\ would)?\ (?:recommend|suggest)(?:\ you)?|best\ to
          |^try)
          \ (?:check|consult|contact|refer|visit|reach|look|ask)\w*
    )\b | ^(?:thanks?|hello|hi|sure|certainly|of\ course|okay|ok|(?:I'm\ |I\ am\ )?sorry|I'm\ glad)\b[^,:]{0,40}$""",
    re.VERBOSE | re.IGNORECASE,
)
_ATTRIBUTION = re.compile(
    rf"\b(?:(?:according to|based on|as per|as \w+ in) {_THE_SOURCES}(?: \d+)?|{_THE_SOURCES}(?: \d+)? (?:also )?"
    rf"{_TELL} that|(?:passage|source|document) (?:id )?\d+|^here(?: is| are|'s))\b",
    re.IGNORECASE,
)
# Splits a claim from an admission or a courtesy in the same sentence: "The sources do not say, but it was 1950."
_CLAUSE_BREAK = re.compile(
    r"[;:—；]|,? \b(?:but|however|although|though|aber|maar|mais|pero|mas|ma|но)\b|，但|, which | and (?=(?:is|are) )"
    r"|(?:(?<= it)|(?<= this| that)), and "
    r"|, (?:and )?(?=(?:it|he|she|they|the \w+) (?:is|was|are|were) )"
)
# A short line that ends in a colon only introduces what follows.
_LONGEST_LEAD_IN = 50


def admits_not_knowing(sentence: str) -> bool:
    is_foreign_admission = _FOREIGN_SOURCES.search(sentence) and _FOREIGN_NEGATION.search(sentence)
    return bool(is_foreign_admission or _ADMISSION.search(sentence))


def is_heading(sentence: str) -> bool:
    return sentence.startswith(HEADING_MARK) or (sentence.endswith(":") and len(sentence) <= _LONGEST_LEAD_IN)


def claim_in(sentence: str) -> str:
    """The part of the sentence that sources could support. It may be empty."""
    if sentence.endswith(("?", "？")) or is_heading(sentence):
        return ""
    if _claims_nothing(sentence):
        sentence = " ".join(clause for clause in _CLAUSE_BREAK.split(sentence) if not _claims_nothing(clause.strip()))
    return _ATTRIBUTION.sub("", sentence)


def _claims_nothing(text: str) -> bool:
    # "Please contact us on 555-0199" is polite, but its number may be invented.
    return admits_not_knowing(text) or (bool(_COURTESY.search(text)) and not any(map(str.isdigit, text)))
