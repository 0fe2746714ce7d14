"""`move-database`: copy a SQLite installation into PostgreSQL."""

from contextlib import closing

import typer

from ..settings import DATABASE_FILE, Settings
from ..text import UserError
from .train import DataDirOption

commands = typer.Typer()


@commands.command("move-database")
def move_database(data_dir: DataDirOption = None) -> None:
    """Copy the data directory's SQLite database into the empty BACKPROP_DATABASE_URL."""
    from ..store.database import Database
    from ..store.transfer import transfer_rows

    settings = Settings(data_dir=data_dir) if data_dir else Settings()
    if not settings.database_url:
        raise UserError("errors.upkeep.no_target")
    if not (settings.data_dir / DATABASE_FILE).exists():
        raise UserError("errors.upkeep.no_data", folder=settings.data_dir)
    with (
        closing(Database(settings.sqlite_url)) as source,
        closing(Database(settings.database_url)) as target,
    ):
        # A running server would go on to acknowledge writes that the copy lacks.
        source.acquire_server_lock()
        target.acquire_server_lock()
        source.migrate()
        row_count = transfer_rows(source, target)
    typer.echo(
        f"Copied {row_count:,} rows. Keep BACKPROP_DATABASE_URL set and the same data directory. "
        f"{settings.data_dir / DATABASE_FILE} is no longer used: delete it when you are satisfied."
    )
