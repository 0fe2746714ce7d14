"""Validated types for the names, student numbers and sections that people enter."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator, Field

from ..schema.fields import StrictModel
from ..text import UserError

# Control characters and bidirectional overrides.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _normalize_name(text: str) -> str:
    """Collapse `text` to one printable line, and reject it if nothing is visible."""
    line = " ".join(_UNPRINTABLE.sub(" ", unicodedata.normalize("NFC", text)).split())
    if all(unicodedata.category(character) in ("Cf", "Zs") for character in line):
        raise UserError("errors.invalid.missing")
    return line


def _normalize_section(text: str) -> str | None:
    return _normalize_name(text) if text.strip() else None


def _normalize_student_number(text: str) -> str | None:
    """NFKC converts full-width digits to ASCII."""
    return _normalize_name(unicodedata.normalize("NFKC", text))[:40] if text.strip() else None


DisplayName = Annotated[str, Field(max_length=60), AfterValidator(_normalize_name)]
Section = Annotated[str, Field(max_length=60), AfterValidator(_normalize_section)]
StudentNumber = Annotated[str, Field(max_length=40), AfterValidator(_normalize_student_number)]


def get_number_key(number: str) -> str:
    """Return a comparison key. People and spreadsheets drop leading zeros."""
    return number.lstrip("0").casefold()


class RosterEntry(StrictModel):
    name: DisplayName
    number: StudentNumber | None = None
    section: Section | None = None
