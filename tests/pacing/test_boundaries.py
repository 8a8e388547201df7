from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato.text.boundaries import BoundaryScanner
from legato.text.timeline import timeline_of
from legato.text.tokens import tokens_in


def marked(text, clause="|"):
    """The text with | at each clause end and ‖ at each sentence end."""
    marks = {b.position: "‖" if b.ends_sentence else clause for b in BoundaryScanner().feed(text + " ")}
    return "".join(letter + marks.get(tokens_in(text[: i + 1]), "") for i, letter in enumerate(text))


@pytest.mark.parametrize(
    "expected",
    [
        "One,| two;| three:| four.‖ Five?!‖ Six…‖ seven",
        'He said "stop."‖ (Then left.)‖ So',
        "Pi is 3.14 and 1,000 is 10:30 at a.example/x?y=1 now",
        "Ask Dr. Lee,| e.g. about J. Smith vs. Prof. Wu,| approx. now",
        "See **Dr. Lee** at [v1.2](https://a.example/x?y=3.14).‖",
        "Use **bold, loud. text** and *soft, quiet* and `a, b. c` and [x, y](u),| fine",
        "**Note:**| read it",
        "Use _a, b_ and __c, d__ and ~~e, f~~ in snake_case,| or 2**8,| now",
        "At 5 p.m. a Ph.D. left the U.K. for Acme Inc. today,| see a.py.‖ Then",
        "### 1. Title\n‖- 2. Item",
        "```a, b``` is inline,| so\n‖- ```\n‖  in, code\n‖  ```\n‖out,| now",
        "现在是12：30,然后，|你好,|再见",
        "2 ** 3,| and 4 * 5,| too",
        "Steps:|\n‖1. Open it.‖\n‖2. It was 1990.‖ Then",
        "```py\n‖a.b(); c?.d, e. f\n‖```\n‖Out,| now",
        "````\n‖```\n‖in, still\n‖````\n‖out,| now",
        "今天天气很好。‖我们走吧，|好吗？‖「好。」‖他说",
        "วันนี้อากาศดี |มาก",
        "هل أنت بخير؟‖ نعم،| شكرا",
        "यह ठीक है।‖ हाँ",
    ],
)
def test_finds_exactly_these_boundaries(expected):
    assert marked(expected.replace("|", "").replace("‖", "")) == expected


@pytest.mark.parametrize(
    "expected",
    [
        "So $g(x, y) = x! + y$,¦ and $2x, 3y$ or $1, 2, 3$ or $ a, b $ or $\\$5, x$.‖ Then",
        "It is $5,¦ or $6.‖ Or $5-$6,¦ US$7,¦ so set $HOME,¦ or $PATH,¦ or \\$8,¦ now\n‖",
        "Pay $1,200.50,¦ and **$3k**,¦ then",
        "So \\(a, b\\),¦ and \\[ c, d. e \\] and $$f, g$$,¦ then",
        "See:¦\n‖$$\na, b!\nc\n$$\n‖\\[\nd, e\n\\]\n‖Then,¦ on",
        "\\begin{align*}\na, b \\\\\n\\begin{cases} c, d \\end{cases}, e\n\\end{align*}\n‖Then,¦ on",
        "Cheap:¦ $$, fine\n\n‖Then,¦ on",
        "Run `echo $a, $$, b | c`,¦ then\n‖```\n‖$$ \\[\n‖```\n‖Out,¦ now",
        "| Name, full | Yes! No |\n‖|---|---|\n‖| a, b | c. d |\n‖\n‖Then,¦ on",
        "Name | Age, years\n‖--- | ---\n‖Lee, Ann | 3\n‖\n‖So P(A|B),¦ then",
        'See [a](u "b, c"),¦ ![d, e](u),¦ <img alt="f, g">,¦ and 1 < 2,¦ then',
        "Use ``a ` b, c``,¦ (*d, e*),¦ ***f, g***,¦ \\*h,¦ then",
    ],
)
def test_no_boundary_lies_inside_maths_or_markdown(expected):
    assert marked(expected.replace("¦", "").replace("‖", ""), clause="¦") == expected


def test_markup_that_never_closes_is_forgotten():
    assert marked("a [ " + "word " * 60 + "end, then").endswith("end,| then")


@given(st.text("ab1 .,\n`*[]()~。好ก$$\\|-<>", max_size=60), st.sets(st.integers(0, 60)))
def test_chunking_changes_nothing(text, cuts):
    scanner = BoundaryScanner()
    pieces = [text[start:end] for start, end in pairwise([0, *sorted(cuts), 60])]
    assert [found for piece in pieces for found in scanner.feed(piece)] == BoundaryScanner().feed(text)


def test_a_timeline_marks_boundaries_on_either_side_of_the_space():
    timeline = timeline_of([0, 1, 2, 3, 4], ["Hi,", " ", "3.", "14 好", "。"])
    assert timeline.at_boundary == [True, True, False, False, True]
    assert timeline.tokens == [0.75, 0.25, 0.5, 1.5, 0.75]


def test_blank_chunks_at_the_start_are_part_of_the_first_wait():
    assert timeline_of([0.1, 0.2, 10, 11], ["\n\n", "", "Hi", " "]).tokens == [0, 0, 1, 0.25]


def test_a_timeline_shares_a_span_among_the_silences_that_it_covers():
    timeline = timeline_of([2, 3, 9], ["a", "b", "c"], thinking_s=[(0.5, 2.25), (4, float("inf"))], busy_s=[(3, 8)])
    assert (timeline.indicator_s, timeline.busy_s) == ([1.5, 0.25, 5], [0, 0, 5])
