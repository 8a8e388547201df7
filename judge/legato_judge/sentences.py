"""Splits an answer into sentences of prose, leaving out its code and its Markdown."""

import re
import textwrap
from collections.abc import Iterator

_FENCE = re.compile(r"\s*(?:```|~~~)(?!.*```)")
_CODE_LINE = re.compile(
    r"""\s*(?:
        (?:async\ )?(?:def|fn|func|function)\ \w+\s*\( | class\ \w+\s*[(:{] | (?:const|let|var)\ \w+\s*[=:]
        | import\ [\w.{*"']+(?:$|;|,|\ as\ |.*\ from\ ) | from\ [\w.]+\ import\ | \#include\b | \#!/ | \$\ \w
        | (?:SELECT|FROM|WHERE|INSERT\ INTO|CREATE\ TABLE|(?:GROUP|ORDER)\ BY)\ | </?[a-z!][^>]*>\s*(?:$|<)
        | [\w.\[\]]+\ ?[-+*:]?=\ ?\S+(?:\ [^a-z\s]\S*(?:\ \S+)?)*$ | [\w.]+\(.*\);?$
        | "[^"]*":\ | [{\[]\s*(?:$|"[^"]*":|\{)
        | [}\])]+[;,]?$ | .*(?:\{|\);)$ | (?:for\ [\w,\ ]+\ in|while|if)\ .*[()<>=\[].*:$
    ) | \s{2,}(?:return|raise|yield|pass|else|try|except|elif|if|for|while|with)\b(?:.*[:)\]]$|(?:\ \S+){0,5}$)
    """,
    re.VERBOSE,
)
# Longer lines are prose, or minified code that their start gives away.
_LONGEST_CODE_LINE = 200
_LINE_START = re.compile(r"^[\s>]*(?:#{1,6}\s|[-*+•]\s|\d{1,3}[.)]\s)?")
_MARKUP = re.compile(
    r"\]\([^()\s]{1,500}\)|https?://\S+"  # addresses
    r"|\[\^?(?:[A-Za-z]{1,10}[ _]?)?\d{1,3}(?:[,–-] ?\d{1,3}){0,9}\]|【[^【】]{1,40}】"  # citation marks
    r"|[*`]+"
)
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs|No|Jr)\.)(?<!\b(?:Mrs|Inc|e\.g|i\.e)\.)[\"”')]?\s+(?![a-z])"
    r"|(?<=[。！？।])"
)
# Text with no punctuation is cut to about this many characters, so that one figure never covers a page.
_LONGEST_SENTENCE = 600


def sentences_in(text: str) -> list[str]:
    """Empty if the text is over a third code, since the prose around code says little by itself."""
    prose, code_size, fenced = [], 0, False
    for line in text.splitlines():
        is_fence = bool(_FENCE.match(line))
        fenced ^= is_fence
        if fenced or is_fence or _CODE_LINE.match(line[:_LONGEST_CODE_LINE].rstrip()):
            code_size += len(line)
        else:
            prose.append(line)
    if 2 * code_size > sum(map(len, prose)):
        return []
    return [sentence for line in prose for sentence in _split(line)]


def _split(line: str) -> Iterator[str]:
    if line.startswith("#"):
        # Marked as what it is: an introduction to the lines below.
        line = line.rstrip(" :") + ":"
    line = _MARKUP.sub("", _LINE_START.sub("", line, count=1)).replace("’", "'")
    for sentence in _SENTENCE_END.split(line):
        if len(sentence) > _LONGEST_SENTENCE:
            yield from textwrap.wrap(sentence, _LONGEST_SENTENCE)
        elif any(map(str.isalnum, sentence)):
            yield sentence.strip()
