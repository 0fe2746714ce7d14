"""The `backup` and `prune` commands. Both are safe while the server is running."""

import shutil
from contextlib import closing
from pathlib import Path
from time import time
from typing import Annotated

import typer

from ..settings import DATABASE_FILE, Settings
from ..text import UserError
from .train import DataDirOption

commands = typer.Typer()

_SECONDS_PER_DAY = 24 * 3600


def _load_settings(data_dir: Path | None) -> Settings:
    settings = Settings(data_dir=data_dir) if data_dir else Settings()
    if not settings.database_url and not (settings.data_dir / DATABASE_FILE).exists():
        raise UserError("errors.upkeep.no_data", folder=settings.data_dir)
    return settings


@commands.command("backup")
def back_up_data(
    target_directory: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new directory.")],
    data_dir: DataDirOption = None,
) -> None:
    """Copy all data into a new directory, which `serve --data-dir` can use directly."""
    from ..store.database import Database
    from ..store.maintenance import copy_database
    from ..store.transfer import transfer_rows

    settings = _load_settings(data_dir)
    if target_directory.exists() or target_directory.resolve().is_relative_to(
        settings.data_dir.resolve()
    ):
        raise UserError("errors.upkeep.folder", folder=target_directory)
    target_directory.mkdir(parents=True, mode=0o700)
    with closing(Database(settings.resolved_database_url)) as database:
        if database.is_sqlite:
            with database.engine.connect() as connection:
                copy_database(connection, target_directory / DATABASE_FILE)
        else:
            with closing(Database(Settings(data_dir=target_directory).sqlite_url)) as target:
                transfer_rows(database, target)
    # Copy the files after the database, so that every upload used by a copied session is included.
    ignored_files = shutil.ignore_patterns(f"{DATABASE_FILE}*", "*.partial")
    shutil.copytree(settings.data_dir, target_directory, ignore=ignored_files, dirs_exist_ok=True)
    typer.echo(f"Backed up to {target_directory}")


@commands.command("prune")
def prune_data(
    days: Annotated[int, typer.Option(min=1, help="Minimum number of days since the last change.")],
    tables: Annotated[
        bool,
        typer.Option(
            "--tables",
            help="Also delete old uploaded tables that nothing on the server uses.",
        ),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Delete, instead of only counting.")] = False,
    data_dir: DataDirOption = None,
) -> None:
    """Delete visitors' old sessions, experiments and worksheets. Class data is not deleted."""
    from ..store.database import Database
    from ..store.maintenance import find_protected_uploads, prune_rows
    from ..store.uploads import delete_upload_owners, scan_upload_names

    settings, cutoff = _load_settings(data_dir), time() - days * _SECONDS_PER_DAY
    upload_paths = settings.data_dir.glob("tables/*") if tables else ()
    stale_paths = [path for path in upload_paths if path.stat().st_mtime < cutoff]
    lesson_paths = settings.data_dir.glob("lessons/*.md")
    with closing(Database(settings.resolved_database_url)) as database:
        # The queries need the ownership columns, which a database from 0.2.0 lacks.
        database.migrate()
        with database.engine.begin() as connection:
            if stale_paths:
                protected_names = find_protected_uploads(connection, cutoff).union(
                    *(scan_upload_names(path.read_bytes()) for path in lesson_paths)
                )
                stale_paths = [path for path in stale_paths if path.stem not in protected_names]
            counts = prune_rows(connection, cutoff, delete=yes)
            if yes:
                delete_upload_owners(connection, [path.stem for path in stale_paths])
    if tables:
        counts["tables"] = len(stale_paths)
    if yes:
        for path in stale_paths:
            path.unlink()
    summary = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    typer.echo(f"Deleted {summary}." if yes else f"Would delete {summary}. Add --yes to do it.")
