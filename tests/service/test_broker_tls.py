"""Which rediss:// URLs check the certificate of a real Redis, and that the others get a warning."""

import contextlib
import subprocess

import pytest

from common.settings import Settings
from store.queue.broker import Waker, celery_app
from tests.service.servers import Redis, free_port

CHECKING = "?ssl_cert_reqs=required&ssl_check_hostname=true"


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The port, and a self-signed certificate for the address 127.0.0.1 but for no name."""
    folder, port = tmp_path_factory.mktemp("tls"), str(free_port())
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    files = ["--tls-key-file", key, "--tls-cert-file", certificate]
    with Redis("--tls-port", port, "--tls-auth-clients", "no", *files):
        yield port, certificate


@pytest.mark.parametrize(
    ("host", "query", "connects", "warns"),
    [
        ("127.0.0.1", "", True, True),
        ("127.0.0.1", "?ssl_cert_reqs=none&ssl_check_hostname=false", True, True),
        ("127.0.0.1", CHECKING, False, False),
        ("127.0.0.1", CHECKING + "&ssl_ca_certs={}", True, False),
        ("localhost", CHECKING + "&ssl_ca_certs={}", False, False),
    ],
)
def test_only_a_url_that_checks_goes_without_a_warning(tls, host, query, connects, warns):
    port, certificate = tls
    settings = Settings(broker_url=f"rediss://{host}:{port}/0{query.format(certificate)}")
    with contextlib.closing(Waker(celery_app(settings))) as waker:
        assert waker.reachable() == connects
    assert (CHECKING in (settings.broker_warning or "")) == warns
