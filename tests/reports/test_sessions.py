import csv
import re

import msgspec
import numpy as np
import pytest
from scipy import stats

from legato.values import Feedback, Outcome, Timeline, Verdict
from legato_lab.sessions.description import HALIE
from legato_lab.sessions.statistics import Sample, p_values
from legato_service.rated import FORMAT_VERSION, RatedAnswer

DESCRIPTION = """
system_column = "Bot"
user_column = "person"
placeholders = [-1]
[[tables]]
[tables.measures]
expert = { about = ["output", "third_party", "quality"], better = "higher", scale = 100 }
edits = { about = ["process", "first_person", "quality"], better = "lower", where = "turn > 0" }
"""


@pytest.fixture
def export(write):
    def write_export(*answers):
        usual = {"format_version": FORMAT_VERSION, "backend": "a"}
        rated = [
            RatedAnswer(**{**usual, "answer_id": str(i), "user_id": f"u{i}", "started_unix_s": i, **answer})
            for i, answer in enumerate(answers)
        ]
        return write(msgspec.json.Encoder().encode_lines(rated), "feedback.jsonl")

    return write_export


def sample(values, users=None):
    made = Sample()
    for user, value in zip(users or [object() for _ in values], values, strict=True):
        made.add(user, value)
    return made


def test_any_described_log_is_filtered_sorted_and_compared(legato, write):
    rows = [
        f"{bot};{bot}{i};1;0,{expert + i % 2};{edits + i % 3}"
        for bot, expert, edits in (("a", 8, 9), ("b", 4, 2))
        for i in range(6)
    ]
    log = write("\n".join(["bot;person;turn;expert;edits", rows[0].upper(), *rows[1:], "a;a0;0;-1;500"]), "log.csv")
    report = legato("sessions", log, "--describe", write(DESCRIPTION, "log.toml"), "--json").json()
    assert [(m["metric"], m["system"], m["mean"], m["n"], m["differs_from"]) for m in report["measures"]] == [
        ("edits", "a", 10, 6, ["b"]),
        ("edits", "b", 3, 6, ["a"]),
        ("expert", "a", 85, 6, ["b"]),
        ("expert", "b", 45, 6, ["a"]),
    ]
    assert report["measures"][0]["sem"] == pytest.approx(stats.sem([9, 10, 11] * 2))
    assert [(d["system"], d["users_prefer"], d["significant"]) for d in report["divergences"]] == [("a", "b", True)]


def test_a_total_row_is_no_system_and_sample_sizes_are_shown(legato, write):
    log = write("bot,person,turn,expert,edits\na,p,1,1,2\na,p,2,1,4\nb,q,1,0,6\nTotal,,4,2,12", "log.csv")
    out = legato("sessions", log, "--describe", write(DESCRIPTION, "log.toml")).out
    assert "left out as totals: row 5, 'Total'" in out
    assert re.search(r"Users +1 +1 *\n", out)
    assert re.search(r"Edits ↓ +3.00 ± 1.00 \(n=2\) +6.00 \(n=1\) *\n", out)


def test_feedback_with_no_record_is_not_counted_as_a_complete_answer(legato, connect_service, tmp_path):
    client, _ = connect_service()
    client.record_answer(answer_id="failed", arrived=Timeline(times_s=[1], tokens=[1]), outcome=Outcome.FAILED)
    for answer_id in ("failed", "lost"):
        client.submit_feedback(answer_id=answer_id, feedback=Feedback(verdict=Verdict.DISLIKE))
    path = tmp_path / "export.jsonl"
    assert legato("export", "--sqlite-path", tmp_path / "store.sqlite3", "--out", path).status == 0
    assert path.read_text().count('"recorded":false') == 1
    measures = legato("sessions", path, "--json").json()["measures"]
    assert [(m["mean"], m["n"]) for m in measures if m["metric"] == "failed"] == [(100, 1)]


def test_chance_is_rarely_called_significant_when_users_repeat_themselves():
    random = np.random.default_rng(0)

    def system(name):
        values = np.repeat(random.normal(size=12), 10) + random.normal(scale=0.5, size=120)
        return sample(values.tolist(), [(name, i // 10) for i in range(120)])

    alarms = [min(p_values({name: system(name) for name in "abc"}).values()) < 0.05 for _ in range(300)]
    assert 0 < np.mean(alarms) <= 0.06


def test_a_few_unanimous_users_prove_nothing():
    assert p_values({"a": sample([1] * 5), "b": sample([1, 1, 1, 0, 0] * 200)})["a", "b"] > 0.05
    assert p_values({"a": sample([1] * 99, ["one"] * 99), "b": sample([0, 1] * 50)}) == {}


def test_likes_reasons_and_recovery(legato, export):
    def turn(conversation, at_s, verdict=None, **others):
        return {"user_id": "u", "conversation_id": conversation, "started_unix_s": at_s, "verdict": verdict, **others}

    path = export(
        turn("c1", 3, "like", backend="b"),
        turn("c1", 1, "dislike", reasons=["slow", "wrong"]),
        turn("c1", 2),
        turn("c2", 1, "dislike", reasons=["slow"]),
        turn("c2", 2, "dislike"),
        turn("c2", 3, "like", user_id="another"),
    )
    path.write_bytes(path.read_bytes() * 2)
    a, b = legato("sessions", path, "--json").json()["verdicts"]
    assert (a["answers"], a["like_rate"], b["like_rate"]) == (5, 0.25, 1)
    assert a["dislike_reasons"] == {"slow": 2, "wrong": 1, "none given": 1}
    assert (a["recovered"], a["disliked_again"], a["no_later_verdict"], a["recovery_rate"]) == (1, 1, 1, 0.5)


def test_a_lenient_judge_is_shown_up_and_other_figures_are_not_taken_for_judges(legato, export):
    scores = {"like": [0.9, 0.8, 0.7, 0.6], "dislike": [0.8, 0.6, 0.55, 0.1], None: [0.2]}
    path = export(*({"verdict": v, "measures": {"Judge": s, "edits": 3}} for v, group in scores.items() for s in group))
    report = legato("sessions", path, "--json").json()
    (audit,) = report["judges"]
    assert (audit["like_recall"], audit["dislike_recall"], audit["leniency"]) == (1, 0.25, 3 / 8)
    assert audit["auc"] == stats.mannwhitneyu(scores["like"], scores["dislike"]).statistic / 16
    assert "edits" in report["notes"][0]
    (strict,) = legato("sessions", path, "--judge", "judge=0.7", "--json").json()["judges"]
    assert (strict["like_recall"], strict["dislike_recall"], strict["leniency"]) == (0.75, 0.75, 0)
    assert "its own are: edits, judge" in legato("sessions", path, "--judge", "jduge").refusal()


@pytest.mark.parametrize(("benchmark", "flagged"), [("a,80\nb,60", True), ("a,60\nb,80", False)])
def test_an_offline_ranking_is_flagged_only_where_users_disagree(legato, export, write, benchmark, flagged):
    path = export(
        *({"backend": name, "overall_rating": low + i % 2} for name, low in (("a", 2), ("b", 4)) for i in range(8))
    )
    out = legato("sessions", path, "--offline", write(f"system,quiz\n{benchmark}", "offline.csv")).out
    assert ("a is best on offline quiz (80.0), but for its users it is worst on overall rating" in out) == flagged
    assert ("Rankings disagree" in out) == flagged


def test_noise_in_the_users_ranking_is_no_disagreement(legato, export):
    ratings = {"a": [1, 5] * 5, "b": [1, 5] * 4 + [2, 5]}
    path = export(
        *(
            {"backend": s, "overall_rating": r, "measures": {"judge": float(s == "a")}}
            for s in ratings
            for r in ratings[s]
        )
    )
    assert legato("sessions", path, "--json").json()["divergences"] == []


def test_bad_input_gets_one_line(legato, export, write, tmp_path):
    assert "is empty" in legato("sessions", write("")).refusal()
    assert "--describe" in legato("sessions", write("a,b\n1,2\n", "log.csv")).refusal()
    assert "holds no table such as" in legato("sessions", tmp_path).refusal()
    assert "line 2: has format 9" in legato("sessions", export({}, {"format_version": 9})).refusal()
    assert "line 1: overall_rating: 7.0 is outside" in legato("sessions", export({"overall_rating": 7})).refusal()
    described = ("--describe", write(DESCRIPTION, "log.toml"))
    assert (
        "has no column edits, turn"
        in legato("sessions", write("bot,person,expert\na,p,1", "l.csv"), *described).refusal()
    )


def test_every_figure_of_halie_is_reproduced(legato, shared, write):
    def figures(*options):
        measures = legato("sessions", shared / "halie/std", "--json", *options).json()["measures"]
        return {(m["task"], m["metric"], m["system"]): (m["mean"], m["sem"], m["n"]) for m in measures}

    ours = figures()
    # The authors' notebook averages joy with its placeholders in. The same engine does so too if told to.
    theirs = figures("--describe", write(HALIE.read_text().replace("placeholders = [-1]", ""), "notebook.toml"))
    with (shared / "halie/expected.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert len(expected) == 164
    for row in expected:
        found = theirs if (row["metric"], row["filter"]) == ("joy", "all") else ours
        wanted = tuple(float(row[name]) for name in ("mean", "sem", "n"))
        assert found[row["task"], row["metric"], row["model"]] == pytest.approx(wanted, abs=5.1e-5), row


def test_the_most_consistent_summariser_needs_the_most_editing(legato, shared):
    found = legato("sessions", shared / "halie/std/summarization", "--json").json()["divergences"][0]
    assert (found["third_party_metric"], found["first_person_metric"]) == (
        "original_consistency_third_party",
        "distance",
    )
    assert (found["system"], found["best_for_third_party"], found["worst_for_users"]) == ("InstructBabbage", True, True)
