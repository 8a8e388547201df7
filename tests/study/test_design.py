import csv
import re
from collections import Counter
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from legato.errors import InvalidArgumentError
from legato.values import Task
from legato_lab.study.design import Design, assign_trials
from legato_lab.study.playback import BURST_GAP_S, Condition, Pattern, Viewing, cues_for, placements
from legato_lab.study.stimuli import Stimulus, by_question, read_stimuli

STARTER = read_stimuli()
ANSWER = "One two three, four five six seven eight."


def dealt(people, **choices):
    design, tally = Design(**{"stimuli": STARTER, **choices}), Counter()
    return [assign_trials(design, number, tally) for number in range(1, people + 1)]


def levels(assignment):
    shown = assignment.condition
    version = STARTER[assignment.stimulus].version
    return version, shown.pattern, shown.tokens_per_s, shown.pause_s, shown.indicator, shown.at_boundary


def test_the_starter_set_has_twelve_questions_in_four_versions_and_says_who_wrote_it():
    assert [len(versions) for versions in by_question(STARTER)] == [4] * 12
    assert Counter(stimulus.task for stimulus in STARTER) == dict.fromkeys(Task, 12)
    assert {stimulus.source for stimulus in STARTER} == {"model-written"}
    assert len({stimulus.answer for stimulus in STARTER}) == 48


def test_each_participant_sees_every_question_once_and_every_level_about_equally():
    for trials in dealt(10):
        assert len({STARTER[trial.stimulus].question for trial in trials}) == 12
        for column, count in zip(zip(*map(levels, trials), strict=True), (4, 7, 3, 3, 2, 2), strict=True):
            counts = Counter(level for level in column if level is not None)
            assert len(counts) == count
            assert max(counts.values()) - min(counts.values()) <= 1


def test_every_two_factors_are_crossed_evenly_over_the_study():
    columns = zip(*(levels(trial) for trials in dealt(70) for trial in trials), strict=True)
    for first, second in combinations(columns, 2):
        pairs = Counter(pair for pair in zip(first, second, strict=True) if None not in pair)
        assert len(pairs) == len({a for a, _ in pairs}) * len({b for _, b in pairs})
        assert max(pairs.values()) <= 1.2 * min(pairs.values())


def test_the_seed_decides_the_design():
    assert dealt(2, seed=1) == dealt(2, seed=1) != dealt(2, seed=2)


def test_a_text_with_no_clause_end_is_never_said_to_pause_at_one():
    plain = Stimulus(question="Q", answer="word " * 30 + "end", right=True, dense=True)
    [trials] = dealt(1, stimuli=[plain], trials=28)
    assert {trial.condition.at_boundary for trial in trials} == {None, False}


@given(st.sampled_from(STARTER), st.sampled_from([p for p in Pattern if any(p.positions)]), st.booleans(), st.data())
def test_pauses_fall_where_the_condition_says(stimulus, pattern, indicator, data):
    at_boundary = data.draw(st.sampled_from(placements(stimulus.pieces(), pattern)))
    condition = Condition(pattern=pattern, tokens_per_s=20, pause_s=6, indicator=indicator, at_boundary=at_boundary)
    cues = cues_for(stimulus.pieces(), condition)
    shown = Viewing(cues, [cue.at_s for cue in cues]).timeline()
    gaps_s = [b - a - tokens / 20 for (a, b), tokens in zip(pairwise(shown.times_s), shown.tokens, strict=False)]
    before = [index for index, gap_s in enumerate(gaps_s) if gap_s > 0.001]

    assert "".join(cue.text for cue in cues) == stimulus.answer
    assert [gaps_s[i] for i in before] == pytest.approx([6 / len(before)] * len(pattern.positions), abs=0.001)
    assert [sum(shown.tokens[: i + 1]) / sum(shown.tokens) for i in before] == pytest.approx(
        pattern.positions, abs=0.125
    )
    assert {shown.at_boundary[i] for i in before} == {at_boundary}
    assert sum(shown.indicator_s) == pytest.approx(6 * indicator, abs=0.001)


def test_bursts_keep_the_mean_speed():
    even, bursts = (
        cues_for(STARTER[1].pieces(), Condition(pattern=pattern, tokens_per_s=20))
        for pattern in (Pattern.NO_PAUSE, Pattern.BURSTS)
    )
    assert {round(b.at_s - a.at_s, 3) for a, b in pairwise(bursts)} == {0, BURST_GAP_S}
    assert 0 <= bursts[-1].at_s - even[-1].at_s < BURST_GAP_S


@given(st.text(min_size=1).map(str.strip))
def test_cutting_an_answer_loses_nothing(text):
    assert "".join(Stimulus(question="Q", answer=text, right=True, dense=True).pieces()) == text


def test_unspaced_text_streams_by_character_and_emoji_stay_whole():
    assert Stimulus(question="Q", answer="今天好。ok 👩‍🚀", right=True, dense=True).pieces() == [
        *"今天好。",
        "ok",
        " 👩‍🚀",
    ]


def table(tmp_path, *rows, delimiter=","):
    path = tmp_path / "stimuli.csv"
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=delimiter).writerows([["Question", "Task", "Accuracy", "Density", "Answer"], *rows])
    return path


def test_a_spreadsheet_s_table_is_read(tmp_path):
    rows = ["Q", "Code", "TRUE", "0", f"{ANSWER}\r\n  x; y"], ["Qe\u0301", "", "Wrong ", "dense", ANSWER]
    assert read_stimuli(table(tmp_path, *rows, delimiter=";")) == [
        Stimulus(question="Q", answer=f"{ANSWER}\n  x; y", right=True, dense=False, task=Task.CODE),
        Stimulus(question="Q\u00e9", answer=ANSWER, right=False, dense=True),
    ]


def test_code_keeps_its_first_indent_and_prose_loses_its_padding(tmp_path):
    code = f"    {ANSWER}\n    return"
    rows = ["Q", "code", 1, 1, f"\n{code}\n"], ["Q", "", 1, 0, f" {ANSWER} "]
    stimuli = read_stimuli(table(tmp_path, *rows))
    assert ["".join(stimulus.pieces()) for stimulus in stimuli] == [code, ANSWER]
    with pytest.raises(InvalidArgumentError, match=re.escape("row 4 (line 7): question: is blank")):
        read_stimuli(table(tmp_path, *rows, ["", "", 1, 1, ANSWER]))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["Q", "", "0.5", "dense", ANSWER], "accuracy: '0.5' must be right (or 1) or wrong (or 0)"),
        (["Q", "", "wrong", "", ANSWER], "density: '' must be dense"),
        (["", "", "wrong", "dense", ANSWER], "question: is blank"),
        (["Q", "maths", "wrong", "dense", ANSWER], "task: 'maths' must be one of"),
        (["Q", "", "wrong", "dense", "Yes."], "answer: has 1 words"),
        (["Q", "", "wrong", "dense", "word " * 4000], "answer: 5,000 tokens is outside"),
        (["Q", "", "right", "dense", ANSWER], "this question has a right, dense answer already, in row 2"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(InvalidArgumentError, match=re.escape(f"row 3: {message}")):
        read_stimuli(table(tmp_path, ["Q", "", "right", "dense", ANSWER], row))
