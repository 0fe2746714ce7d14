"""Server settings. Each field can be set by the environment variable BACKPROP_<FIELD>."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from .data.directory import get_default_data_dir
from .data.uploads import UPLOAD_QUOTA_BYTES

if TYPE_CHECKING:
    from sqlalchemy import URL

DATABASE_FILE = "playground.sqlite"


def _count_cores() -> int:
    """Count the usable cores, up to 16. joblib applies CPU affinity and the cgroup's quota."""
    import joblib  # Slow to import, and not needed if BACKPROP_WORKERS is set.

    return min(int(joblib.cpu_count()), 16)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BACKPROP_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    root_path: str = Field("", pattern=r"^(/[\w.~-]+)*$")
    data_dir: Path = Field(default_factory=get_default_data_dir)
    database_url: str | None = None
    workers: int = Field(default_factory=_count_cores, ge=1)
    seats: int = Field(800, ge=1)
    max_upload_megabytes: int = Field(UPLOAD_QUOTA_BYTES // 10**6, ge=0)
    teacher_key: SecretStr | None = None
    members_only: bool = False
    public_url: str | None = Field(None, pattern=r"^https?://[^\s?#]+$")
    replica: bool = False
    metrics_token: SecretStr | None = None

    @property
    def sqlite_url(self) -> URL:
        """An object, because in a string the path's `%` and `?` would be URL syntax."""
        from sqlalchemy import URL  # Slow to import, and most commands do not need it.

        return URL.create("sqlite", database=str(self.data_dir / DATABASE_FILE))

    @property
    def resolved_database_url(self) -> str | URL:
        return self.database_url or self.sqlite_url
