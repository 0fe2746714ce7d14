"""Subcommands. `cli.main` registers the `commands` object of each module in this package."""
