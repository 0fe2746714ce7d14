"""The lab report page, and the routes for drafts, figures and handed-in reports."""

from secrets import token_hex
from time import time
from typing import Annotated, Any, Self

from fastapi import Depends, Path, Query, Request, Response
from pydantic import Field, model_validator

from ...classroom.assignments import Assignment
from ...classroom.grade_table import load_grade_rows
from ...classroom.hand_ins import HandIn
from ...classroom.reports import Report, encode_experiment_figure, encode_run_figure
from ...classroom.roster import Classroom, Student
from ...schema.fields import StrictModel, require_exactly_one
from ...store import reports as store
from ...store.experiments import load_experiment_owner
from ...store.hand_ins import list_hand_ins, load_payload
from ...store.ownership import Owner
from ...store.runs import load_run_row, make_unknown_run_error
from ...text import UserError
from ..dependencies import (
    DiskQuotaDep,
    IdentityDep,
    MemberDep,
    ServicesDep,
    StaffClassroomDep,
    find_membership,
)
from ..pages import render_page
from ..responses import make_json_response
from ..routing import ArrivalDep, Router
from .gradebook import GradedStudentDep

router = Router(tags=["reports"])

_ASSIGNMENT_PATH = "/api/classes/{code}/handouts/{number}"
_FIGURE_PATH = _ASSIGNMENT_PATH + "/reports/{student_id}/figures/{figure_id}"
_ID_PATTERN = r"^[\w-]{1,64}$"


class Draft(Report):
    revision: int = Field(ge=0)
    """The revision that `blocks` is based on. Any other than the stored one gives 409."""


class FigureSource(StrictModel):
    """The id of one of the student's kept runs or finished experiments."""

    run: Annotated[str, Field(pattern=_ID_PATTERN)] | None = None
    experiment: Annotated[str, Field(pattern=_ID_PATTERN)] | None = None

    @model_validator(mode="after")
    def _check_exactly_one(self) -> Self:
        require_exactly_one("reports.errors.source", self.run, self.experiment)
        return self


def _require_report(viewer: Classroom | Student, number: int) -> Assignment:
    if (assignment := viewer.require_assignment(number)).kind != "report":
        raise UserError("reports.errors.not_a_report", status=404)
    return assignment


async def _get_own_assignment(student: MemberDep, number: int) -> Assignment:
    return _require_report(student, number)


async def _get_viewed_assignment(
    identity: IdentityDep, student: GradedStudentDep, number: int
) -> Assignment:
    is_staff = identity.is_staff_of(student.class_id)
    return _require_report(student.classroom if is_staff else student, number)


OwnAssignmentDep = Annotated[Assignment, Depends(_get_own_assignment)]
ViewedAssignmentDep = Annotated[Assignment, Depends(_get_viewed_assignment)]


def _make_key(student: Student, assignment: Assignment) -> dict[str, Any]:
    return {"class_id": student.class_id, "student_id": student.id, "number": assignment.number}


async def _get_figure_filters(
    student: GradedStudentDep,
    assignment: ViewedAssignmentDep,
    figure_id: Annotated[str, Path(pattern=_ID_PATTERN)],
) -> dict[str, Any]:
    return _make_key(student, assignment) | {"id": figure_id}


FigureFiltersDep = Annotated[dict[str, Any], Depends(_get_figure_filters)]


def _build_heading(student: Student, assignment: Assignment) -> dict[str, Any]:
    return {
        "class": student.classroom.name,
        "assignment": assignment.to_summary(student.id),
        "student": {name: getattr(student, name) for name in ("id", "name", "number", "section")},
    }


@router.get("/report", include_in_schema=False)
async def render_report_page(request: Request, identity: IdentityDep) -> Response:
    query = request.query_params
    if "student" not in query and find_membership(identity, query.get("class", "")):
        mode = "edit"
    else:
        mode = "mark" if identity.is_teacher or identity.assistant else "read"
    return render_page(request, "report.html", mode=mode)


@router.get(_ASSIGNMENT_PATH + "/draft")
async def get_draft(
    services: ServicesDep, student: MemberDep, assignment: OwnAssignmentDep
) -> Response:
    """The caller's `blocks` and their `revision`. Staff cannot read a draft."""
    draft = await services.database.read(store.load_draft, _make_key(student, assignment))
    return make_json_response(_build_heading(student, assignment) | draft)


@router.put(_ASSIGNMENT_PATH + "/draft")
async def save_draft(
    services: ServicesDep, student: MemberDep, assignment: OwnAssignmentDep, draft: Draft
) -> Response:
    """Returns the new `revision`."""
    revision = await services.database.write(
        store.save_draft, _make_key(student, assignment), draft.dump_blocks(), draft.revision
    )
    return make_json_response({"revision": revision})


@router.post(_ASSIGNMENT_PATH + "/figures", status_code=201)
async def create_figure(
    services: ServicesDep,
    identity: IdentityDep,
    student: MemberDep,
    assignment: OwnAssignmentDep,
    disk_quota: DiskQuotaDep,
    source: FigureSource,
) -> Response:
    """Makes an immutable copy, whose `id` a block can reference. It outlives its source."""
    disk_quota.check_quota()
    database, figure = services.database, {"id": token_hex(16), "created_at": time()}

    def require_owner(owner: Owner) -> None:
        if not identity.is_student_owner(owner):
            raise UserError("reports.errors.not_yours", status=403)

    if source.experiment:
        if not (owner := await database.read(load_experiment_owner, source.experiment)):
            raise UserError("experiments.errors.unknown", status=404)
        require_owner(owner)
        snapshot = (await services.experiments.get_experiment(source.experiment)).take_snapshot()
        if snapshot.state != "done":
            raise UserError("reports.errors.unfinished", status=409)
        content = await services.jobs.run_job(encode_experiment_figure, snapshot)
        # An experiment cannot be uploaded or edited, so this server computed its results.
        figure |= {"kind": "experiment", "content": content, "verification": "computed"}
        byte_count = len(content)
    else:
        if not (run := await database.read(load_run_row, source.run or "")):
            raise make_unknown_run_error()
        require_owner(Owner.from_row(run))
        figure |= {"kind": "run", "content": encode_run_figure(run)}
        byte_count = run.byte_count
    await database.write(store.insert_figure, _make_key(student, assignment), figure, source.run)
    disk_quota.charge_bytes(byte_count)
    return make_json_response({"id": figure["id"]}, 201)


@router.post(_ASSIGNMENT_PATH + "/reports", status_code=201)
async def hand_in_report(
    arrived_at: ArrivalDep,
    services: ServicesDep,
    student: MemberDep,
    assignment: OwnAssignmentDep,
    disk_quota: DiskQuotaDep,
    report: Report,
) -> Response:
    """Stores the report, and verifies its runs afterwards. An unchanged report uses no attempt."""
    report.check_complete(assignment)
    database, key, blocks = services.database, _make_key(student, assignment), report.dump_blocks()
    rows = await database.read(list_hand_ins, **key)
    if rows and (await database.read(load_payload, rows[-1].id))[0] == {"blocks": blocks}:
        return make_json_response(vars(HandIn.from_row(rows[-1])))
    # An exhausted quota must not make a student miss the due time with their first hand-in.
    if rows:
        disk_quota.check_quota()
    await database.write(store.retain_figures, key, store.list_figure_ids(blocks))
    hand_in = await services.hand_ins.record_hand_in(
        student, assignment, arrived_at, payload={"blocks": blocks}
    )
    disk_quota.charge_bytes(sum(len(block.text) for block in report.blocks))
    return make_json_response(vars(hand_in), 201)


@router.get(_ASSIGNMENT_PATH + "/reports")
async def list_reports(
    services: ServicesDep, classroom: StaffClassroomDep, number: int, section: str | None = None
) -> Response:
    """The `students` who have handed in, each with their `grade`."""
    assignment = _require_report(classroom, number)
    students = classroom.list_students(section)
    rows = await services.database.read(load_grade_rows, students, [assignment])
    return make_json_response(
        {
            "students": [
                {name: row[name] for name in ("id", "name", "number", "section")} | {"grade": grade}
                for row in rows
                if (grade := row["marks"].get(str(number))) and grade["attempts"]
            ]
        }
    )


@router.get(_ASSIGNMENT_PATH + "/reports/{student_id}")
async def get_report(
    services: ServicesDep,
    student: GradedStudentDep,
    assignment: ViewedAssignmentDep,
    hand_in: Annotated[str | None, Query(pattern=_ID_PATTERN)] = None,
) -> Response:
    """The `blocks` of the given or the latest `hand_in`, whose `detail` has the verifications."""
    filters: dict[str, Any] = _make_key(student, assignment) | ({"id": hand_in} if hand_in else {})
    if not (rows := await services.database.read(list_hand_ins, **filters)):
        raise UserError("gradebook.errors.unknown_hand_in", status=404)
    payload, _ = await services.database.read(load_payload, rows[-1].id)
    heading = _build_heading(student, assignment)
    return make_json_response(heading | payload | {"hand_in": vars(HandIn.from_row(rows[-1]))})


@router.get(_FIGURE_PATH)
async def get_figure(services: ServicesDep, filters: FigureFiltersDep) -> Response:
    """The `kind`, with a run's settings and scores or an experiment's `groups` and `curves`."""
    content = await services.database.read(store.load_figure_column, "content", **filters)
    return Response(content, media_type="application/json")


@router.get(_FIGURE_PATH + "/preview", response_class=Response)
async def get_figure_preview(services: ServicesDep, filters: FigureFiltersDep) -> Response:
    """For a run: its preview, in the format of a kept run's."""
    frame = await services.database.read(store.load_figure_column, "preview", **filters, kind="run")
    return Response(frame, media_type="application/octet-stream")
