"""What every reference's weights are drawn from. It is stored, so that limits and verdicts repeat."""

import secrets

from common.files import locked, replacing
from common.settings import Settings

SECRET_FILE = "weights.secret"


def weights_secret(settings: Settings) -> bytes:
    path = settings.home / SECRET_FILE
    settings.home.mkdir(parents=True, exist_ok=True)
    with locked(path.with_suffix(".lock")):
        if not path.exists():
            with replacing(path) as draft:
                draft.touch(0o600)
                draft.write_text(secrets.token_hex())
    return path.read_bytes()
