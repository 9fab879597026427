"""Settings, read from KERNELJUDGE_* variables."""

from pathlib import Path

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="KERNELJUDGE_", env_ignore_empty=True)

    home: Path = Field(Path("~/.kerneljudge"), validate_default=True, description="Holds all state.")
    cache_dir: Path | None = Field(None, description="Builds and baselines. Default: cache/ in the home.")
    cache_mb: int = Field(4096, gt=0, description="Size cap of the build cache.")
    cuda_home: Path | None = Field(None, description="The CUDA toolkit. Default: found by itself.")
    fast_build: bool = Field(True, description="Try the thin headers before torch's own.")
    build_jobs: int | None = Field(None, gt=0, description="Builds at once. Default: by cores and memory.")
    build_seconds: float = Field(600, gt=0, description="Time limit of one build.")
    load_seconds: float = Field(60, gt=0, description="Time limit of importing a script and ModelNew().")
    sandbox_memory_mb: int = Field(16384, gt=0, description="Host memory limit of one sandbox.")
    sandbox_disk_mb: int = Field(2048, gt=0, description="Disk limit of one sandbox.")
    unsafe_no_sandbox: bool = Field(False, description="Run submissions even where nothing can isolate them.")

    @field_validator("home", "cache_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @property
    def cache(self) -> Path:
        return self.cache_dir or self.home / "cache"

    @property
    def scratch(self) -> Path:
        return self.home / "scratch"
