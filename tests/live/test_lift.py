"""`legato lift` on behaviour. Users are simulated."""

import json
import tracemalloc

import numpy as np
import pytest

from legato import Feedback, Outcome, Verdict
from legato.values import Measure
from legato_cli.main import main
from legato_lab.lift import wording
from legato_lab.lift.report import lift_of_experiment
from legato_service.engine.readers import arm_of
from legato_service.live.experiment import latest_experiment, read_experiment
from legato_service.rated import RatedAnswer
from legato_service.settings import Settings
from legato_service.store.experiments import Counts, Participant
from tests.support.experiments import coverage, lift_in, power_at_advised_size, simulate
from tests.support.service_inputs import stream

HALF = Settings(holdout_share=0.5)
SHORT = stream(chunks=4)


def test_regenerations_show_with_no_rating_at_all(connect_service, tmp_path, capsys):
    client, _ = connect_service(holdout_share=0.5)
    for user_id in map(str, range(120)):
        client.record_answer(user_id=user_id, answer_id="a", backend="b", arrived=SHORT)
        if arm_of(user_id, HALF) == "holdout":
            client.submit_feedback(user_id=user_id, answer_id="a", feedback=Feedback(regenerated=True))
    store = ["--sqlite-path", str(tmp_path / "store.sqlite3")]
    assert main(["lift", "--json", *store]) == 0
    report = json.loads(capsys.readouterr().out)
    [clear] = [lift for lift in report["lifts"] if lift["clear"]]
    assert (clear["measure"], clear["difference"]) == ("regenerated", -1)
    assert clear["interval"][0] == -1 < clear["interval"][1] < -0.8
    assert clear["paced"]["answers"] + clear["holdout"]["answers"] == 120
    assert report["split"]["matches_share"]
    assert main(["lift", *store]) == 0
    assert "Clear: paced users regenerate fewer answers." in capsys.readouterr().out
    assert lift_in(lift_of_experiment(client.get_experiment().experiment), Measure.REGENERATED).difference == -1


def test_each_answer_counts_once_until_its_user_is_erased(connect_service, store_fields):
    client, store = connect_service(**store_fields, holdout_share=1)

    def totals():
        samples = read_experiment(store).samples
        return {s.measure: np.dot(s.sums, s.users) for s in samples if s.backend is None}

    client.submit_feedback(user_id="u", answer_id="1", feedback=Feedback(regenerated=True, verdict=Verdict.LIKE))
    for _ in range(2):
        client.record_answer(user_id="u", answer_id="1", backend="a", arrived=SHORT)
        client.record_answer(user_id="u", answer_id="2", backend="b", arrived=SHORT, outcome=Outcome.STOPPED)
        client.record_answer(user_id="v", answer_id="1", arrived=SHORT, skipped=True)
        client.record_answer(answer_id="anonymous", arrived=SHORT)
    assert totals() == {"answers_per_user": 3, "stopped": 1, "skipped": 1, "regenerated": 1, "like": 1}
    client.submit_feedback(user_id="u", answer_id="1", feedback=Feedback(regenerated=False), withdraw=True)
    client.delete_user("v")
    assert totals() == {"answers_per_user": 2, "stopped": 1, "skipped": 0, "regenerated": 0}


def test_another_share_starts_another_experiment(connect_service):
    for share in (0.5, 0.25):
        client, store = connect_service(holdout_share=share)
        client.record_answer(user_id=f"{share}", answer_id="1", arrived=SHORT)
    report = lift_of_experiment(read_experiment(store))
    assert (report.split.holdout_share, report.split.paced_users + report.split.holdout_users) == (0.25, 1)
    assert "another share or salt are left out: 1" in wording.notes(report)[-1]
    assert "Each arm needs 20 users" in wording.findings(report)[1]


def test_the_intervals_cover_the_truth():
    reports = [simulate(users=300, ratio=0.7, share=0.3, seed=seed) for seed in range(100)]
    assert 0.92 <= np.mean(list(coverage(reports, 0.7).values())) <= 0.98


def test_the_advised_size_shows_the_predicted_gain_about_four_times_in_five():
    power, _ = power_at_advised_size(pilot_users=200, ratio=0.6, share=0.5, seeds=range(60))
    assert 0.65 <= power <= 0.93


def test_days_follow_from_the_rate_of_new_users():
    report = simulate(users=400, ratio=0.9, days=10, seed=0)
    outlook = lift_in(report, Measure.REGENERATED).outlook
    assert outlook.more_days == pytest.approx(outlook.more_users / 40, rel=0.01)
    assert "more days, would give an 80% chance to show the predicted change" in wording.findings(report)[1]


def test_a_gain_that_should_have_shown_by_now_is_called_overstated():
    report = simulate(users=3000, ratio=1, predicted_ratio=0.5, seed=0)
    assert "the real change is probably smaller" in wording.findings(report)[1]


def test_a_difference_is_traced_to_its_backend_and_many_tests_raise_no_false_alarm():
    report = simulate(users=1000, ratio=0.4, share=0.5, backends=tuple("abcdefghij"), seed=0)
    assert [name for name, lifts in report.by_backend.items() if any(lift.clear for lift in lifts)] == ["a"]


def test_arms_of_the_wrong_size_are_reported():
    assert not wording.warning(simulate(users=2000, share=0.2, seed=0))
    assert "Do not trust" in wording.warning(simulate(users=2000, share=0.14, stated_share=0.2, seed=0))


def test_ratings_from_before_an_upgrade_still_count(connect_service):
    client, store = connect_service(holdout_share=1)
    client.record_answer(user_id="new", answer_id="1", arrived=SHORT)
    old = RatedAnswer(format_version=1, user_id="old", answer_id="1", started_unix_s=0, arm="holdout", overall_rating=2)
    report = lift_of_experiment(latest_experiment(store.experiments.participants(), [old]))
    assert lift_in(report, Measure.OVERALL).holdout.mean == 2


def test_reading_an_experiment_does_not_keep_its_participants():
    fields = {"experiment": "0.5/salt", "first_unix_s": 1.0, "latest_unix_s": 2.0}

    def peak_bytes():
        users = (Participant(**fields, holdout=n % 2 == 0, by_backend={"b": Counts(n % 7 + 1)}) for n in range(3000))
        tracemalloc.start()
        try:
            experiment = latest_experiment(users, [])
            assert {sum(sample.users) for sample in experiment.samples} == {1500}
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # tracemalloc also counts other tests' background threads. They can only add, while growth would show every time.
    assert any(peak_bytes() < 100 * 3000 for _ in range(3))
