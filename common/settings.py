"""Settings, read from KERNELJUDGE_* variables."""

from pathlib import Path
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

_URL_STARTS = {
    "database_url": ("postgresql://", "postgres://", "sqlite:///"),
    "broker_url": ("redis://", "rediss://"),
}
_CHECKED = ("required", "CERT_REQUIRED")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KERNELJUDGE_", env_ignore_empty=True)

    home: Path = Field(Path("~/.kerneljudge"), validate_default=True, description="Holds all state.")
    cache_dir: Path | None = Field(None, description="Builds and baselines. Default: cache/ in the home.")
    cache_mb: int = Field(4096, gt=0, description="Size cap of the builds and baselines.")
    cuda_home: Path | None = Field(None, description="The CUDA toolkit. Default: found by itself.")
    fast_build: bool = Field(True, description="Try the thin headers before torch's own.")
    build_jobs: int | None = Field(None, gt=0, description="Builds at once. Default: by cores and memory.")
    build_seconds: float = Field(600, gt=0, description="Time limit of one build.")
    load_seconds: float = Field(60, gt=0, description="Time limit of importing a script and ModelNew().")
    sandbox_memory_mb: int = Field(16384, gt=0, description="Host memory limit of one sandbox.")
    sandbox_disk_mb: int = Field(2048, gt=0, description="Disk limit of one sandbox.")
    ignore_cpu_load: bool = Field(
        False, description="On the CPU device, trust times taken beside other load."
    )
    unsafe_no_sandbox: bool = Field(False, description="Run submissions even where nothing can isolate them.")

    database_url: str | None = Field(None, description="postgresql://... Default: SQLite in the home.")
    broker_url: str | None = Field(None, description="redis://... Default: a folder in the home.")
    require_keys: bool = Field(False, description="Ask for keys on loopback too, as behind a proxy.")
    rate_per_minute: int = Field(600, gt=0, description="Submissions and batches a key may post a minute.")
    max_queued: int = Field(20_000, gt=0, description="Unfinished scripts that one key may have.")
    lease_seconds: float = Field(20, ge=1, description="Silence after which a worker's jobs go to another.")
    max_attempts: int = Field(3, gt=0, description="Tries before a submission ends as internal_error.")
    stop_seconds: float = Field(20, ge=0, description="Time a worker gets after SIGTERM to finish its jobs.")
    kernelgym_mode: Literal["train", "eval"] = Field(
        "train", description="For /kernelgym's tasks that name none."
    )
    log_format: Literal["text", "json"] | None = Field(None, description="Default: text on a terminal.")

    @field_validator("database_url", "broker_url")
    @classmethod
    def _usable(cls, url: str | None, field: ValidationInfo) -> str | None:
        starts = _URL_STARTS[str(field.field_name)]
        if url and not url.startswith(starts):
            raise ValueError(f"must start with one of {', '.join(starts)}")
        try:
            _ = urlsplit(url or "").port
        except ValueError:
            # Python's own message would show part of the password.
            raise ValueError("has a bad port, or a password that needs percent-encoding") from None
        return url

    @field_validator("home", "cache_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @property
    def broker_warning(self) -> str | None:
        url = urlsplit(self.broker_url or "")
        if url.scheme != "rediss" or dict(parse_qsl(url.query)).get("ssl_cert_reqs") in _CHECKED:
            return None
        return (
            "KERNELJUDGE_BROKER_URL checks no certificate, so whoever is on the way to Redis can read its "
            "password. Add ?ssl_cert_reqs=required&ssl_check_hostname=true to it."
        )

    @property
    def cache(self) -> Path:
        return self.cache_dir or self.home / "cache"

    @property
    def database_file(self) -> Path:
        """Used unless `database_url` names another."""
        return self.home / "kerneljudge.db"

    @property
    def scratch(self) -> Path:
        return self.home / "scratch"
