"""Splits an answer into sentences of prose, leaving out its reasoning, code, citations and Markdown."""

import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise

# Starts a sentence that only introduces the text below it: a heading, or a table's header row.
HEADING_MARK = "# "

_REASONING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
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
# Only this much of a line is matched, which is enough to recognise minified code.
_LONGEST_CODE_LINE = 200
_LINE_START = re.compile(r"^[\s>]*(?:#{1,6}\s|[-*+•]\s|\d{1,3}[.)]\s)?")
_MARKUP = re.compile(
    r"""\]\([^()\s]{1,500}\) | https?://\S+                                   # addresses
    | \[\^?(?:[a-z]{1,10}[ _]?)?\d{1,3}(?:[,–-]\ ?\d{1,3}){0,9}\]              # numbered citations
    | 【[^【】]{1,40}】 | <sup>[^<]{1,20}</sup> | (?<=[.,!?])[⁰¹²³⁴-⁹]+
    | [\[(](?:sources?|cite|citation|ref|doc|chunk)[:_-][^\[\]()]{1,200}[\])]  # named citations
    | [\[(][\w./-]{1,100}\.(?:pdf|md|txt|html?|docx?)\b[^\[\]()]{0,40}[\])]
    | </?(?:p|br|b|i|em|strong|ul|ol|li)\ ?/?> | [*`]+                        # formatting
    """,
    re.VERBOSE | re.IGNORECASE,
)
# A bold line with a number or a full stop is an answer, not a heading.
_HEADING = re.compile(r"\s*(?:#{1,6}\s.*|(?:\d+\. )?\*\*(?:\d+\. )?[^*.!\d]+\*\*:?\s*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_REFERENCES_TITLE = re.compile(r"[#*_\s]*(?:sources?|references?|citations?)[*_\s]*(?::[*_\s]*|$)", re.IGNORECASE)
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]\s|\d{1,3}[.)]\s|\[\^?\d{1,3}\])")
_FOOTNOTE = re.compile(r"\s*\[\^?\d{1,3}\]:")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs|No|Jr)\.)(?<!\b(?:Mrs|Inc|e\.g|i\.e)\.)[\"”')]?\s+(?![a-z])"
    r"|(?<=[。！？।])"
)
# Text with no punctuation is cut to about this many characters, so that one figure never covers a page.
_LONGEST_SENTENCE = 600


def sentences_in(text: str) -> list[str]:
    """Empty if the text is over a third code, since the prose around code says little by itself."""
    prose, code_size, fenced = [], 0, False
    for line in _REASONING.sub("", text).splitlines():
        is_fence = bool(_FENCE.match(line))
        fenced ^= is_fence
        if fenced or is_fence or _CODE_LINE.match(line[:_LONGEST_CODE_LINE].rstrip()):
            code_size += len(line)
        else:
            prose.append(line)
    if 2 * code_size > sum(map(len, prose)):
        return []
    sentences = []
    for line, next_line in pairwise([*_without_references(prose), ""]):
        plain = _MARKUP.sub("", _LINE_START.sub("", line, count=1)).replace("’", "'")
        if next_line and (_HEADING.fullmatch(line) or _TABLE_RULE.fullmatch(next_line)):
            sentences.append(HEADING_MARK + plain[:_LONGEST_SENTENCE])
        else:
            sentences += _split(plain)
    return sentences


def _without_references(lines: list[str]) -> Iterator[str]:
    """Leaves out blank lines, footnotes and lists of references. Sources seldom hold their own titles."""
    in_references = False
    for line in filter(str.strip, lines):
        if title := _REFERENCES_TITLE.match(line):
            # After a line such as "Source: faq.md", a list goes on with the answer.
            in_references = title.end() == len(line)
        elif not (in_references and _LIST_ITEM.match(line)) and not _FOOTNOTE.match(line):
            in_references = False
            yield line


def _split(line: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(line):
        if len(sentence) > _LONGEST_SENTENCE:
            yield from textwrap.wrap(sentence, _LONGEST_SENTENCE)
        elif any(map(str.isalnum, sentence)):
            yield sentence.strip()
