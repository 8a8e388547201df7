"""Tokens and TLS, through the Python clients and the command line."""

import asyncio
import logging
import shutil

import pytest

import legato
from legato import errors
from legato_cli.main import main
from legato_service.rpc.methods import SERVICE
from legato_service.security.guard import load_guard
from legato_service.security.tokens import Tokens
from legato_service.settings import Settings
from tests.support.certificates import certificate
from tests.support.redis_server import wait_for
from tests.support.replica import direct_channel, eventually, health
from tests.support.service_inputs import DELIVERY

ADMIN_ONLY = {"GetProfile", "DeleteUser", "SetMode", "ListBackends", "GetExperiment"}


@pytest.fixture
def tokens(tmp_path):
    folder = tmp_path / "tokens"
    folder.mkdir()
    (folder / "backend").write_text("everyday-secret\n")
    (folder / "admin").write_text("admin-secret\n")
    return folder


def admitted(address, **access):
    with legato.Client(address, timeout_s=30, **access) as client:
        try:
            return bool(client.get_model())
        except (errors.UnauthenticatedError, errors.UnavailableError):
            return False


def test_each_role_reaches_its_own_methods(start_service, tokens):
    server = start_service(tokens_dir=tokens)
    everything = {method.name for method in SERVICE.methods}

    def refused(header, status):
        metadata = [("authorization", header)] if header else []
        with direct_channel(server.port) as channel:
            calls = {name: channel.unary_unary(f"/{SERVICE.full_name}/{name}") for name in everything}
            return {name for name, call in calls.items() if call.future(b"", 30, metadata).code().name == status}

    for header in (None, "Bearer ", "Bearer everyday", "Basic admin-secret", "admin-secret"):
        assert refused(header, "UNAUTHENTICATED") == everything
    assert refused("bearer everyday-secret", "PERMISSION_DENIED") == ADMIN_ONLY
    assert refused("Bearer everyday-secret", "UNAUTHENTICATED") == set()
    assert (
        refused("Bearer admin-secret", "PERMISSION_DENIED") | refused("Bearer admin-secret", "UNAUTHENTICATED") == set()
    )
    assert health(server.port) == "SERVING"


def test_tokens_rotate_with_no_restart_and_stay_out_of_the_log(start_service, tokens, caplog):
    caplog.set_level(logging.INFO)
    address = start_service(tokens_dir=tokens).address
    assert not admitted(address, token="new-secret")
    (tokens / "next").write_text("new-secret\na mistyped secret\n")
    (tokens / "next").replace(tokens / "backend")
    eventually(lambda: admitted(address, token="new-secret"))
    assert not admitted(address, token="everyday-secret")
    wait_for(lambda: "backend, line 2" in caplog.text)
    assert "secret" not in caplog.text


@pytest.mark.parametrize("saved", [b"a\nb", b"\xef\xbb\xbfa\r\nb\r\n", b"# old\n\n a \t\nb\n\n", b"a\rb\r"])
def test_token_files_as_people_save_them(tmp_path, saved):
    (tmp_path / "admin").write_bytes(saved)
    tokens = Tokens(tmp_path)
    for token in "ab":
        tokens.check("SetMode", f"Bearer {token}")
    for other in ("", "# old"):
        with pytest.raises(errors.UnauthenticatedError):
            tokens.check("Predict", f"Bearer {other}")


@pytest.mark.parametrize(
    ("saved", "message"), [(b"\n", "has no token"), ("a".encode("utf-16"), "not UTF-8"), (b"a\nb c", "line 2")]
)
def test_a_bad_token_file_stops_the_start(tmp_path, saved, message):
    (tmp_path / "backend").write_bytes(saved)
    with pytest.raises(errors.InvalidArgumentError, match=message):
        Tokens(tmp_path)


def test_mutual_tls_with_a_token(start_service, tokens, tmp_path, monkeypatch, capsys):
    authority = certificate(tmp_path, "authority")
    cert, key = certificate(tmp_path, "server", authority)
    address = start_service(tls_cert=cert, tls_key=key, tls_client_ca=authority[0], tokens_dir=tokens).address

    def access(cert_file=None, key_file=None):
        return {
            "token": "admin-secret",
            "tls": legato.Tls(ca_file=authority[0], cert_file=cert_file, key_file=key_file),
        }

    async def predict():
        async with legato.AsyncClient(address, timeout_s=30, **access(*ours)) as client:
            return await client.predict(delivery=DELIVERY)

    ours = certificate(tmp_path, "client", authority)
    assert admitted(address, **access(*ours))
    assert 1 < asyncio.run(predict()).scores.overall < 5
    assert not admitted(address, **access())
    assert not admitted(address, **access(*certificate(tmp_path, "stranger", certificate(tmp_path, "other"))))
    assert not admitted(address, token="admin-secret")

    command = ["mode", "off", "--target", address, f"--ca-file={authority[0]}"]
    command += [f"--cert-file={ours[0]}", f"--key-file={ours[1]}"]
    monkeypatch.setenv("LEGATO_TOKEN", "everyday-secret")
    assert main(command) == 2
    assert "SetMode needs an admin token" in capsys.readouterr().err
    assert main([*command, f"--token-file={tokens / 'admin'}"]) == 0


def test_a_certificate_rotates_only_once_its_key_has(start_service, tmp_path, caplog):
    old, new = certificate(tmp_path, "old"), certificate(tmp_path, "new")
    (cert, key), (next_cert, next_key) = certificate(tmp_path, "first", old), certificate(tmp_path, "second", new)
    address = start_service(tls_cert=cert, tls_key=key).address
    shutil.copy(next_cert, cert)
    wait_for(lambda: "The previous TLS files stay in use" in caplog.text)
    assert admitted(address, tls=legato.Tls(ca_file=old[0]))
    shutil.copy(next_key, key)
    eventually(lambda: admitted(address, tls=legato.Tls(ca_file=new[0])))
    assert not admitted(address, tls=legato.Tls(ca_file=old[0]))


def test_tls_files_that_cannot_work_are_named(tmp_path):
    (cert, key), (_, other_key) = certificate(tmp_path, "one"), certificate(tmp_path, "other")
    for fields, message in [
        ({"tls_cert": cert}, "needs both"),
        ({"tls_client_ca": cert}, "needs both"),
        ({"tls_cert": cert, "tls_key": tmp_path / "absent"}, "LEGATO_TLS_KEY.*cannot read"),
        ({"tls_cert": cert, "tls_key": other_key}, "its own PEM key"),
        ({"tls_cert": cert, "tls_key": key, "tls_client_ca": key}, "must hold PEM certificates"),
    ]:
        with pytest.raises(errors.InvalidArgumentError, match=message):
            load_guard(Settings(**fields))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "[::]", "0"])
def test_listening_in_the_open_must_be_asked_for(host, tokens, tmp_path):
    cert, key = certificate(tmp_path, "server")
    for fields in ({}, {"tls_cert": cert, "tls_key": key}):
        with pytest.raises(errors.InvalidArgumentError, match="--allow-unauthenticated"):
            load_guard(Settings(host=host, **fields))
    assert load_guard(Settings(host=host, tokens_dir=tokens)).tokens
    assert load_guard(Settings(host=host, tls_cert=cert, tls_key=key, tls_client_ca=cert)).certificates
    assert load_guard(Settings(host=host, allow_unauthenticated=True)) == (None, None)


def test_a_server_that_requires_redis_makes_no_file(start_service, tmp_path):
    with pytest.raises(errors.InvalidArgumentError, match="LEGATO_REDIS_URL"):
        start_service(require_redis=True)
    assert not list(tmp_path.iterdir())
