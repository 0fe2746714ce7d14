"""`fetch`: install an image set."""

from pathlib import Path
from typing import Annotated

import typer

from ..data.directory import get_default_data_dir
from ..data.images.download import create_directory_reader, create_mirror_reader, fetch_image_set
from ..data.images.files import IDX_FILE_NAMES, IMAGE_SOURCES
from ..text import UserError
from .train import DataDirOption

commands = typer.Typer()

SourceDirectoryOption = Annotated[
    Path | None,
    typer.Option("--from", exists=True, file_okay=False, help="A folder with the four files."),
]
MirrorOption = Annotated[
    str | None, typer.Option(help="Another address to download the files from.")
]


@commands.command("fetch")
def fetch_images(
    name: Annotated[str, typer.Argument(help=" or ".join(IMAGE_SOURCES))],
    source_directory: SourceDirectoryOption = None,
    mirror: MirrorOption = None,
    data_dir: DataDirOption = None,
) -> None:
    """Install an image set, downloaded or from a folder. A running server sees it at once."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    name = name.lower().replace("-", "_")
    if name not in IMAGE_SOURCES:
        raise UserError(
            "errors.invalid.literal_error", field="NAME", expected=", ".join(IMAGE_SOURCES)
        )
    if source_directory and mirror:
        raise UserError("images.errors.folder_or_mirror")
    columns = "{task.description}", BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress_bar:
        tasks = {
            file_name: progress_bar.add_task(file_name, total=None, visible=False)
            for file_name in IDX_FILE_NAMES
        }

        def report_progress(file_name: str, received_bytes: int, total_bytes: int) -> None:
            progress_bar.update(
                tasks[file_name], completed=received_bytes, total=total_bytes or None, visible=True
            )

        read_file = (
            create_directory_reader(source_directory, report_progress)
            if source_directory
            else create_mirror_reader(mirror or IMAGE_SOURCES[name].mirror, report_progress)
        )
        path = fetch_image_set(name, data_dir or get_default_data_dir(), read_file)
    typer.echo(f"{IMAGE_SOURCES[name].title} is installed in {path}")
