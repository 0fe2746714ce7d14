"""A file's cells as unparsed strings, and formatting functions for import notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...text import Message
from .options import Charset


@dataclass
class RawGrid:
    rows: Sequence[list[str]]  # Excludes empty rows.
    line_numbers: list[int]  # The 1-based line number of each row.
    width: int
    notes: list[Message]
    separator: str = ""  # For delimited text.
    # The text of each row, if splitting it on `separator` gives its cells.
    unquoted_lines: list[str] | None = None
    has_typed_numbers: bool = False  # Whether the format stores numbers in binary.
    # Metadata that only some formats declare.
    names: list[str] | None = None
    categorical_indices: frozenset[int] = frozenset()
    hidden_indices: frozenset[int] = frozenset()
    encoding: Charset | None = None
    # For a workbook: the names of all its sheets, and of the selected one.
    sheet_names: list[str] = field(default_factory=list)
    sheet_name: str | None = None


def create_note(key: str, /, **values: object) -> Message:
    """Create a message that describes a preprocessing step."""
    return Message(f"tables.notes.{key}", values)


def truncate_text(text: str, max_length: int = 60) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def format_name_list(names: list[str], max_count: int = 12) -> str:
    return ", ".join([*map(truncate_text, names[:max_count]), *["…"][: len(names) > max_count]])
