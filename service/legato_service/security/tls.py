"""The server's certificate, and the authority for its clients', from files that may change while it runs."""

import logging
import ssl
from typing import NamedTuple

import grpc

from legato.errors import InvalidArgumentError
from legato_service.settings import Settings

log = logging.getLogger(__name__)


class _Pems(NamedTuple):
    cert: bytes
    key: bytes
    client_ca: bytes | None


class Certificates:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._offered = self._valid = self._read()
        self._check()
        self._fault = ""

    def credentials(self) -> grpc.ServerCredentials:
        mutual = self._valid.client_ca is not None
        initial = _configuration(self._valid)
        return grpc.dynamic_ssl_server_credentials(initial, self._fetch, mutual)  # type: ignore[arg-type]

    def reread(self) -> None:
        """The old files stay in use until the new are sound: a certificate and its key are seldom written at once."""
        try:
            if (pems := self._read()) != self._valid:
                self._check()
                # What was checked must be what was read.
                if pems == self._read():
                    self._valid = pems
                    log.info("New connections use the new TLS files.")
            self._fault = ""
        except InvalidArgumentError as error:
            if str(error) != self._fault:
                log.error("The previous TLS files stay in use. %s", error)
            self._fault = str(error)

    def _fetch(self) -> grpc.ServerCertificateConfiguration | None:
        """gRPC asks at each handshake, and takes None for no change."""
        if self._offered is self._valid:
            return None
        self._offered = self._valid
        return _configuration(self._offered)

    def _read(self) -> _Pems:
        cert, key, client_ca = map(self._file, ("tls_cert", "tls_key", "tls_client_ca"))
        if cert is None or key is None:
            raise InvalidArgumentError("tls: needs both LEGATO_TLS_CERT and LEGATO_TLS_KEY")
        return _Pems(cert, key, client_ca)

    def _file(self, name: str) -> bytes | None:
        path = getattr(self._settings, name)
        try:
            return None if path is None else path.read_bytes()
        except OSError as error:
            raise InvalidArgumentError(
                f"{name} (LEGATO_{name.upper()}): cannot read {path}: {error.strerror}"
            ) from None

    def _check(self) -> None:
        """gRPC itself would report bad files as a port that cannot be bound."""
        cert, key, client_ca = self._settings.tls_cert, self._settings.tls_key, self._settings.tls_client_ca
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(str(cert), key, password="")
        except OSError:
            raise InvalidArgumentError(
                f"tls: {cert} and {key} must be a PEM certificate and its own PEM key, with no passphrase"
            ) from None
        try:
            if client_ca:
                context.load_verify_locations(client_ca)
        except OSError:
            raise InvalidArgumentError(f"tls: {client_ca} must hold PEM certificates") from None


def _configuration(pems: _Pems) -> grpc.ServerCertificateConfiguration:
    return grpc.ssl_server_certificate_configuration([(pems.key, pems.cert)], pems.client_ca)
