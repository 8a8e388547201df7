"""What this release stores stays readable to the replicas of 0.1.0 that share its store during an upgrade."""

from typing import Literal

import msgspec

import legato
from legato_service.server import RunningServer
from legato_service.settings import Settings


class OldRecord(msgspec.Struct):
    """The fields of which 0.1.0 accepts only some values. It ignores those that it does not know."""

    outcome: Literal["complete", "stopped", "failed"] = "complete"
    features: dict[str, float] = {}


class OldAnswer(msgspec.Struct):
    record: OldRecord


def test_a_cut_off_answer_is_stored_in_terms_that_the_last_release_knows(tmp_path):
    with (
        RunningServer(Settings(port=0, sqlite_path=tmp_path / "store")) as server,
        legato.Client(server.address) as client,
    ):
        answer, store = {"user_id": "u", "answer_id": "a"}, server.engine.store
        client.record_answer(**answer, arrived=legato.Timeline(times_s=[1], tokens=[9]), outcome="cut_off")
        client.submit_feedback(**answer, feedback=legato.Feedback(overall=2))
        [stored] = store.database.scan("rated:")
        assert stored[0] == 1
        assert msgspec.msgpack.decode(stored[1:], type=OldAnswer).record.features["tokens"] == 9
        assert [(rated.outcome, rated.measures) for rated in store.answers.rated()] == [("cut_off", {})]
