"""`serve`: run the server."""

import errno
import gc
import logging
import signal
import socket
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from ..classroom.auth import KEY_FILE, load_or_create_teacher_key
from ..classroom.network_addresses import list_local_addresses
from ..settings import Settings
from ..text import UserError

commands = typer.Typer()

_MAX_CLIENT_MESSAGE_BYTES = 65_536
_MIN_SAFE_KEY_LENGTH = 12


def _bind_socket(settings: Settings) -> socket.socket:
    """Bind the port before the slow startup, so that a port conflict is reported immediately."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError("errors.server.port", port=str(settings.port)) from None
        raise


def _check_database(settings: Settings) -> None:
    """Report an unreachable database, or one in use, before the server prints its address."""
    from ..store.database import Database

    with closing(Database(settings.resolved_database_url)) as database:
        if settings.replica and (database.is_sqlite or not settings.teacher_key):
            raise UserError("replicas.errors.settings")
        database.acquire_server_lock(is_shared=settings.replica)


def _print_teacher_key(settings: Settings) -> None:
    """Print the key only when it is created, to keep it out of later logs."""
    if settings.teacher_key:
        if len(settings.teacher_key.get_secret_value()) < _MIN_SAFE_KEY_LENGTH:
            typer.echo(
                f"Warning: a teacher key under {_MIN_SAFE_KEY_LENGTH} characters is guessable."
            )
        return
    key, is_new = load_or_create_teacher_key(settings.data_dir)
    if is_new:
        typer.echo(f"Teacher key: {key}")
    typer.echo(f"The key for signing in at /class is kept in {settings.data_dir / KEY_FILE}")


def _print_executor() -> None:
    from ..nn.program import EXECUTOR_NAME

    hint = " (reinstall with a C compiler to train faster)" if EXECUTOR_NAME == "Python" else ""
    typer.echo(f"Executor: {EXECUTOR_NAME}{hint}")


def _print_addresses(settings: Settings, port: int) -> None:
    for address in list_local_addresses(settings.host, port):
        warning = ", virtual, so probably out of their reach" if address.virtual else ""
        typer.echo(f"For students: {address.url}class ({address.adapter}{warning})")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url_host = f"[{host}]" if ":" in host else host
    typer.echo(f"Backprop Playground is at http://{url_host}:{port}/ (Ctrl-C stops it)")


def _load_application(settings: Settings) -> Any:
    # Objects created at import are never freed, so exclude them from garbage collection.
    gc.disable()
    from ..web.application import create_app

    application = create_app(settings)
    gc.freeze()
    gc.enable()
    return application


@commands.command("serve")
def run_server(
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="The data directory.")] = None,
    classroom: Annotated[
        bool, typer.Option("--classroom", help="Listen on the local network, for a class.")
    ] = False,
    members_only: Annotated[
        bool, typer.Option("--members-only", help="Admit only the teacher and class members.")
    ] = False,
) -> None:
    """Run the server and print its address."""
    import uvicorn

    from ..web.server import AcceptingServer, raise_open_file_limit

    overrides: dict[str, Any] = {
        "host": host or ("0.0.0.0" if classroom else None),
        "port": port,
        "data_dir": data_dir,
        "members_only": members_only or None,
    }
    settings = Settings(**{name: value for name, value in overrides.items() if value is not None})
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    listener = _bind_socket(settings)
    settings.port = listener.getsockname()[1]
    _check_database(settings)
    application = _load_application(settings)
    config = uvicorn.Config(
        application,
        root_path=settings.root_path,
        # Request paths contain session ids, which are credentials.
        access_log=False,
        log_config=None,
        # Frames are already quantized, and deflating one costs five times as much as sending it.
        ws_per_message_deflate=False,
        ws_max_size=_MAX_CLIENT_MESSAGE_BYTES,
        timeout_keep_alive=75,
        # A leaving replica may still be relaying long requests to its peers.
        timeout_graceful_shutdown=15 if settings.replica else 2,
    )
    _print_executor()
    _print_teacher_key(settings)
    _print_addresses(settings, settings.port)
    # Uvicorn re-raises these signals after a clean shutdown, which would give a nonzero exit code.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: sys.exit(0))

    async def leave_cluster() -> None:
        await application.state.services.replica.leave_cluster()

    hand_over = leave_cluster if settings.replica else None
    AcceptingServer(config, listener, raise_open_file_limit(), hand_over).run()
