"""Translation of all user-facing text into English and Chinese.

The entry `b` under `[a]` in catalogue/area.toml has the key `area.a.b`. It holds one template for
each language, in which `{name}` is a placeholder.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from .command import PROGRAM_NAME, get_command_name

LANGUAGES = ("en", "zh")


def _flatten_entries(
    prefix: str, table: Mapping[str, Any]
) -> Iterator[tuple[str, Mapping[str, str]]]:
    for name, entry in table.items():
        if isinstance(entry.get("en"), str):
            yield f"{prefix}.{name}", entry
        else:
            yield from _flatten_entries(f"{prefix}.{name}", entry)


@cache
def _load_area(name: str) -> dict[str, Mapping[str, str]]:
    path = Path(__file__).with_name("catalogue") / f"{name}.toml"
    entries = _flatten_entries(name, tomllib.loads(path.read_text(encoding="utf-8")))
    # A command in a text must work as typed, however the program was installed.
    program, command = f"{PROGRAM_NAME} ", f"{get_command_name()} "
    return {
        key: {language: text.replace(program, command) for language, text in entry.items()}
        for key, entry in entries
    }


def get_catalogue(language: str) -> dict[str, str]:
    areas = sorted(Path(__file__).with_name("catalogue").glob("*.toml"))
    return {key: entry[language] for path in areas for key, entry in _load_area(path.stem).items()}


def has_text(key: str) -> bool:
    return key in _load_area(key.partition(".")[0])


def translate(key: str, language: str = "en", /, **values: object) -> str:
    """Return the text for `key` with `values` substituted. Values are not expanded recursively.

    In "{count} point(s)" the noun is pluralized according to `count`.
    """

    def format_placeholder(match: re.Match[str]) -> str:
        value = values.get(match[1], f"{{{match[1]}}}")
        noun = match[2] + ("" if str(value) == "1" else "s") if match[2] else ""
        if isinstance(value, Message):
            return value.translate(language) + noun
        if isinstance(value, int | float):
            return (f"{value:,}" if isinstance(value, int) else f"{value:,.7g}") + noun
        return str(value) + noun

    return re.sub(
        r"\{(\w+)\}(?:([a-z ]+)\(s\))?",
        format_placeholder,
        _load_area(key.partition(".")[0])[key][language],
    )


@dataclass(frozen=True)
class Message:
    """A catalogue key and its values, translated when it is displayed."""

    key: str
    values: dict[str, Any] = field(default_factory=dict)

    def translate(self, language: str = "en") -> str:
        return translate(self.key, language, **self.values)


class UserError(ValueError):
    """A rejected operation, with a message for the user. No state has been changed.

    `field` is the dotted path of the invalid input, and `status` the HTTP status code.
    """

    def __init__(
        self, key: str, /, *, field: str | None = None, status: int = 422, **values: object
    ) -> None:
        super().__init__(key)
        self.message = Message(key, values)
        self.field = field
        self.status = status

    def translate(self, language: str = "en") -> str:
        text = self.message.translate(language)
        return f"{self.field}: {text}" if self.field else text

    def __str__(self) -> str:
        return self.translate()
