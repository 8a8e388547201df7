"""`legato export`"""

import stat

import msgspec

from legato.values import Feedback
from legato_cli.main import main
from legato_service.rated import RatedAnswer
from tests.support.service_inputs import stream


def test_it_writes_the_rated_answers_only(connect_service, store_fields, tmp_path, capsys):
    client, store = connect_service(**store_fields)
    for answer_id in ("rated", "unrated"):
        client.record_answer(user_id="zoë\n", answer_id=answer_id, arrived=stream())
    client.submit_feedback(user_id="zoë\n", answer_id="rated", feedback=Feedback(overall=4))
    url, out = store_fields["redis_url"], tmp_path / "out" / "rated.jsonl"
    command = ["export", *(["--redis-url", url] if url else ["--sqlite-path", str(store_fields["sqlite_path"])])]

    assert main(command) == main([*command, "--out", str(out)]) == 0
    printed = capsys.readouterr()
    assert printed.out == out.read_text(encoding="utf-8")
    assert "exported 1 rated answer from" in printed.err
    assert [msgspec.json.decode(printed.out, type=RatedAnswer)] == list(store.answers.rated())
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


def test_a_failed_export_leaves_the_earlier_file(redis_server, tmp_path, capsys):
    redis_server.kill()
    out = tmp_path / "rated.jsonl"
    out.write_text("earlier")
    assert main(["export", "--redis-url", redis_server.url, "--out", str(out)]) == 2
    assert "Redis did not answer" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_missing_store_is_not_an_empty_one(tmp_path, capsys):
    assert main(["export", "--sqlite-path", str(tmp_path / "mistyped")]) == 2
    assert "no store is there" in capsys.readouterr().err
