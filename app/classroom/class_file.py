"""A class's settings and assignments without its students, for copying it or moving it."""

import io
import secrets
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal
from zipfile import ZIP_DEFLATED, ZipFile
from zoneinfo import ZoneInfo

from pydantic import Field

from ..data.embedded_tables import load_untrusted_table
from ..data.tabular.zip_archives import ZIP_ERRORS, read_zip_entries
from ..data.uploads import get_upload_path, save_upload
from ..schema.fields import StrictModel, parse_json, parse_model
from ..store.uploads import scan_upload_names
from ..text import UserError
from ..training.checkpoint import convert_decode_errors
from .assignments import Assignment
from .challenge_scoring import prepare_challenge
from .names import DisplayName
from .roster import Classroom
from .service import MAX_ASSIGNMENTS

_DOCUMENT_NAME = "class.json"


class ClassTemplate(StrictModel):
    """A challenge has the teacher's whole data and no secret: each class gets its own holdout."""

    format: Literal[1] = 1
    name: DisplayName
    asks_number: bool
    roster_only: bool
    assignments: list[Assignment] = Field(max_length=MAX_ASSIGNMENTS)


def _to_draft(assignment: Assignment) -> Assignment:
    changes: dict[str, object] = {"extensions": {}}
    if assignment.spec and (rules := assignment.rules):
        changes["spec"] = assignment.spec.model_copy(update={"data": rules.source})
        changes["rules"] = rules.model_copy(update={"secret": "", "open": True})
    return assignment.model_copy(update=changes)


def create_template(classroom: Classroom) -> ClassTemplate:
    return ClassTemplate(
        name=classroom.name,
        asks_number=classroom.asks_number,
        roster_only=classroom.roster_only,
        assignments=[
            _to_draft(item) for item in classroom.assignments.values() if not item.withdrawn
        ],
    )


def prepare_assignments(
    template: ClassTemplate, days: int, time_zone: ZoneInfo, data_dir: Path
) -> list[Assignment]:
    """Shift the dates, keeping their time of day in `time_zone`, and draw new holdout sets."""

    def shift_date(value: datetime | None) -> datetime | None:
        return value and value.astimezone(time_zone) + timedelta(days=days)

    assignments = []
    for draft in template.assignments:
        dates = {"opens_at": shift_date(draft.opens_at), "due_at": shift_date(draft.due_at)}
        assignment = parse_model(Assignment, dict(draft) | dates)
        assignment.check_times()
        if assignment.rules:
            rules = assignment.rules.model_copy(update={"secret": secrets.token_hex(16)})
            assignment = prepare_challenge(assignment.model_copy(update={"rules": rules}), data_dir)
        assignments.append(assignment)
    return assignments


def write_class_file(template: ClassTemplate, data_dir: Path) -> bytes:
    """Return a zip archive of `template` and the uploaded tables that it uses."""
    buffer, document = io.BytesIO(), template.model_dump_json()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        archive.writestr(_DOCUMENT_NAME, document)
        for name in sorted(scan_upload_names(document)):
            if (path := get_upload_path(data_dir, name)).exists():
                archive.write(path, name)
    return buffer.getvalue()


def _has_content(assignment: Assignment) -> bool:
    contents = {
        "setup": assignment.spec,
        "challenge": assignment.spec and assignment.rules,
        "report": assignment.report,
    }
    is_challenge = assignment.kind == "challenge"
    return bool(contents.get(assignment.kind, assignment.name)) and is_challenge == bool(
        assignment.rules
    )


def read_class_file(content: bytes, data_dir: Path) -> tuple[ClassTemplate, list[str]]:
    """Store the file's tables. Return the template, and the names of the tables that were new."""
    with convert_decode_errors("gradebook.errors.class_file"):
        try:
            entries = read_zip_entries(content)
        except UserError:
            raise
        except ZIP_ERRORS:
            raise UserError("gradebook.errors.class_file") from None
        template = parse_json(ClassTemplate, entries[_DOCUMENT_NAME])
        tables = {
            name: load_untrusted_table(entries[name])
            for name in scan_upload_names(entries[_DOCUMENT_NAME]) & entries.keys()
            if not get_upload_path(data_dir, name).exists()
        }
    assert isinstance(template, ClassTemplate)
    if not all(map(_has_content, template.assignments)):
        raise UserError("gradebook.errors.class_file")
    return template, [save_upload(data_dir, table, name) for name, table in tables.items()]
