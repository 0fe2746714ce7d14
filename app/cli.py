"""The `backprop-playground` command."""

import sys


def main() -> None:
    # Imported lazily: each worker process imports this module again and needs none of these.
    import typer
    from pydantic import ValidationError

    from . import commands
    from .discovery import import_submodules
    from .schema.fields import convert_validation_errors
    from .text import UserError

    application = typer.Typer(
        help="Watch a neural network learn. With no command, it serves.",
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for module in import_submodules(commands.__name__).values():
        application.add_typer(module.commands)
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments.insert(0, "serve")
    try:
        application(arguments, prog_name="backprop-playground")
    except ValidationError as error:
        sys.exit(f"Error: {convert_validation_errors(error.errors())}")
    except (UserError, OSError) as error:
        sys.exit(f"Error: {error}")
