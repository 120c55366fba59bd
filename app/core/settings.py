"""Every setting, read from `SURGISCORE_*` variables."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

GIGABYTE = 10**9


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SURGISCORE_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: Path.home() / ".local/share/surgiscore")
    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)
    storage_url: str | None = Field(default=None, pattern=r"^s3://.+")
    storage_endpoint: str | None = None

    backbone: str = "dinov2-small"
    weights_dir: Path | None = None
    clip_model_dir: Path | None = None
    device: str = "auto"
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = "auto"
    decoder: Literal["auto", "cpu"] = "auto"

    max_case_bytes: int = Field(default=100 * GIGABYTE, gt=0)
    max_case_hours: float = Field(default=24, gt=0)
    max_case_files: int = Field(default=200, gt=0)
    min_free_bytes: int = Field(default=GIGABYTE, ge=0)
    upload_idle_seconds: float = Field(default=30, gt=0)

    api_processes: int | None = Field(default=None, ge=1, le=64)
    lease_seconds: float = Field(default=60, gt=0)
    stall_seconds: float = Field(default=600, gt=0)
    checkpoint_seconds: float = Field(default=30, gt=0)
    max_attempts: int = Field(default=3, gt=0)

    prepare_playback: bool = True
    playback_cache_bytes: int = Field(default=5 * GIGABYTE, gt=0)
    adapt_to_site: bool = True
    video_retention_days: float | None = Field(default=None, gt=0, le=100_000)
    webhook_hosts: Annotated[list[str], NoDecode] = []

    @field_validator("webhook_hosts", mode="before")
    @classmethod
    def _comma_separated(cls, hosts: object) -> object:
        return hosts.replace(",", " ").split() if isinstance(hosts, str) else hosts

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir / "surgiscore.sqlite"

    @property
    def broker_file(self) -> Path:
        return self.data_dir / "broker.sqlite"

    def create_data_dir(self) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
