"""Assignments ("handouts" in the API), including challenges and their submissions."""

import secrets
from typing import Annotated, Self

from fastapi import Request, Response
from pydantic import Field, model_validator

from ...classroom.assignments import Assignment, ChallengeRules
from ...classroom.challenge_scoring import (
    prepare_challenge,
    validate_assignment_spec,
)
from ...classroom.gradebook import list_course_items
from ...classroom.leaderboard import build_leaderboard, rank_entries
from ...classroom.names import DisplayName
from ...classroom.roster import Classroom, Student
from ...classroom.terms import ReportSettings, Terms
from ...schema.fields import StrictModel, require_exactly_one
from ...schema.spec import MAX_EPOCHS, Spec
from ...sessions.proxy import SessionProxy
from ...text import UserError
from ..dependencies import (
    ClassroomServiceDep,
    IdentityDep,
    MemberDep,
    OwnerDep,
    ParticipantClassroomDep,
    ServicesDep,
    TeacherClassroomDep,
    find_membership,
)
from ..responses import get_request_language, make_json_response, make_status_response
from ..routing import ArrivalDep, Router
from ..services import Services
from .sessions import SessionStatus

router = Router(prefix="/api/classes/{code}", tags=["classes"])

# With a due time, many students submit at once, and a response does not wait for the backlog.
_SCORE_TIMEOUT_SECONDS = 10

EpochCount = Annotated[int, Field(ge=1, le=MAX_EPOCHS)]


class AssignmentSettings(Terms):
    sections: Annotated[list[DisplayName], Field(min_length=1, max_length=1000)] | None = None
    """The sections that get it. Null means the whole class."""


class AssignmentChanges(AssignmentSettings):
    """Omitted fields do not change."""

    title: DisplayName | None = None
    withdrawn: bool = False
    """Hides it from students and from the gradebook. Its hand-ins and marks are kept."""


class NewAssignment(AssignmentSettings):
    title: DisplayName | None = None
    spec: Spec | None = None
    lesson: Annotated[str, Field(max_length=255)] | None = None
    exercise: Annotated[str, Field(max_length=255)] | None = None
    report: ReportSettings | None = None

    @model_validator(mode="after")
    def _validate_content(self) -> Self:
        contents = (self.spec, self.lesson, self.exercise, self.report)
        require_exactly_one("class.errors.one_handout", *contents)
        if self.report and not self.title:
            raise UserError("errors.invalid.missing", field="title")
        return self


class NewChallenge(AssignmentSettings):
    title: DisplayName
    spec: Spec
    """The initial spec. Students cannot change `data`, except for `data.features`."""
    locked: list[Annotated[str, Field(max_length=80)]] = Field([], max_length=64)
    """Dotted paths into the spec, such as `training.optimizer` or `network.hidden.*.activation`."""
    max_parameters: int = Field(200, ge=1, le=10**9)
    max_epochs: EpochCount = 500
    show_names: bool = True


class ChallengeChanges(StrictModel):
    show_names: bool | None = None
    open: bool | None = None


class Submission(StrictModel):
    spec: Spec | None = None
    """If null, the student's session for the challenge is replayed, with its edits."""
    epochs: EpochCount | None = None
    """For `spec`. Defaults to the challenge's `max_epochs`."""


def _require_assignment(classroom: Classroom, number: int, student: Student | None) -> Assignment:
    """Return a configuration or a challenge, unless `student` cannot see it."""
    if (assignment := (student or classroom).require_assignment(number)).spec:
        return assignment
    raise UserError("class.errors.unknown_handout", status=404)


def _require_challenge(
    classroom: Classroom, number: int, student: Student | None = None
) -> Assignment:
    if (assignment := _require_assignment(classroom, number, student)).rules:
        return assignment
    raise UserError("class.errors.unknown_handout", status=404)


async def _save_assignment(
    services: Services, classroom: Classroom, assignment: Assignment, settings: AssignmentSettings
) -> Response:
    changes = {name: getattr(settings, name) for name in AssignmentSettings.model_fields}
    assignment = assignment.model_copy(update=changes)
    saved = await services.classroom.add_assignment(classroom, assignment)
    return make_json_response(saved.to_summary(), 201)


def _check_sections(classroom: Classroom, settings: AssignmentSettings) -> None:
    """A copied class has assignments for sections before it has their students."""
    assigned = (assignment.sections or () for assignment in classroom.assignments.values())
    known_sections = set(classroom.list_sections()).union(*assigned)
    if unknown_sections := set(settings.sections or ()) - known_sections:
        raise UserError("roster.errors.section", field="sections", section=min(unknown_sections))


@router.post("/handouts", status_code=201)
async def create_assignment(
    request: Request, services: ServicesDep, classroom: TeacherClassroomDep, body: NewAssignment
) -> Response:
    """Assigns one of `spec`, `lesson`, `exercise` or `report`. Existing sessions do not change."""
    _check_sections(classroom, body)
    title = body.title or ""
    if body.spec:
        await services.jobs.run_job(validate_assignment_spec, body.spec, services.data_dir)
        assignment = Assignment(kind="setup", title=title, spec=body.spec)
    elif body.report:
        assignment = Assignment(kind="report", title=title, report=body.report)
    else:
        kind = "exercise" if body.lesson is None else "lesson"
        items = await list_course_items(
            services.database, services.data_dir, get_request_language(request)
        )
        names = [item["name"] for item in items if item["kind"] == kind]
        if (name := getattr(body, kind)) not in names:
            raise UserError("errors.invalid.literal_error", field=kind, expected=", ".join(names))
        assignment = Assignment.model_validate({"kind": kind, "name": name, "title": title})
    return await _save_assignment(services, classroom, assignment, body)


@router.patch("/handouts/{number}")
async def update_assignment(
    service: ClassroomServiceDep,
    classroom: TeacherClassroomDep,
    number: int,
    body: AssignmentChanges,
) -> Response:
    """Edits, withdraws or restores an assignment. Existing grades follow the new terms."""
    _check_sections(classroom, body)
    changes = {name: getattr(body, name) for name in body.model_fields_set}
    if not body.title:
        changes.pop("title", None)
    updated = await service.update_assignment(
        classroom, number, lambda assignment: assignment.model_copy(update=changes)
    )
    return make_json_response(updated.to_summary())


async def _find_session(services: Services, student: Student, number: int) -> SessionProxy | None:
    scope = student.to_owner(assignment_number=number)
    rows = await services.classroom.list_stored_sessions(scope)
    return SessionProxy(services.sessions, services.jobs, rows[0].id) if rows else None


@router.post("/handouts/{number}/session", response_model=SessionStatus)
async def open_assignment(
    request: Request, services: ServicesDep, student: MemberDep, owner: OwnerDep, number: int
) -> Response:
    """Returns the student's session for a spec or a challenge, creating it on the first call."""
    assignment = _require_assignment(student.classroom, number, student)
    if session := await _find_session(services, student, number):
        status = await session.get_status()
    else:
        session_owner = student.to_owner(owner.browser_id, number)
        status = await services.sessions.create_session(assignment.spec, session_owner)
    student.active_session_id = status["id"]
    return make_status_response(request, status)


@router.post("/challenges", status_code=201)
async def create_challenge(
    services: ServicesDep, classroom: TeacherClassroomDep, body: NewChallenge
) -> Response:
    """The data must be generated or the teacher's own table, of which 30% is held out."""
    _check_sections(classroom, body)
    rules = ChallengeRules(
        **body.model_dump(exclude={"title", "spec", *AssignmentSettings.model_fields}),
        source=body.spec.data,
        secret=secrets.token_hex(16),
    )
    draft = Assignment(kind="challenge", title=body.title, spec=body.spec, rules=rules)
    challenge = await services.jobs.run_job(prepare_challenge, draft, services.data_dir)
    return await _save_assignment(services, classroom, challenge, body)


@router.get("/challenges/{number}")
async def get_challenge(
    identity: IdentityDep, classroom: ParticipantClassroomDep, number: int
) -> Response:
    """The challenge's rules, initial `spec` and `leaderboard`."""
    student, is_staff = (
        find_membership(identity, classroom.code),
        identity.is_staff_of(classroom.id),
    )
    challenge = _require_challenge(classroom, number, None if is_staff else student)
    leaderboard = build_leaderboard(classroom, challenge, student, include_designs=is_staff)
    return make_json_response(
        challenge.to_summary(student.id if student else "")
        | {"spec": challenge.spec, "leaderboard": leaderboard}
    )


@router.patch("/challenges/{number}")
async def update_challenge(
    service: ClassroomServiceDep,
    classroom: TeacherClassroomDep,
    number: int,
    changes: ChallengeChanges,
) -> Response:
    def update_rules(challenge: Assignment) -> Assignment:
        assert challenge.rules
        rules = challenge.rules.model_copy(update=changes.model_dump(exclude_none=True))
        return challenge.model_copy(update={"rules": rules})

    _require_challenge(classroom, number)
    updated = await service.update_assignment(classroom, number, update_rules)
    return make_json_response(updated.to_summary())


@router.post("/challenges/{number}/submissions", status_code=201)
async def create_submission(
    arrived_at: ArrivalDep, services: ServicesDep, student: MemberDep, number: int, body: Submission
) -> Response:
    """Stores the entry, retrains it from scratch and scores it on the holdout set.

    If the challenge has a due time and scoring takes over 10 s, the reply is 202 with `pending`
    true. The entry counts at `handed_in_at`, and its score appears in `GET .../handouts`.
    """
    challenge = _require_challenge(student.classroom, number, student)
    assert challenge.rules
    max_epochs = challenge.rules.max_epochs
    if (epochs := body.epochs or max_epochs) > max_epochs:
        raise UserError("class.errors.epochs", field="epochs", status=403, most=max_epochs)
    if not challenge.rules.open:
        raise UserError("class.errors.challenge_closed", status=409)
    student.classroom.require_unpaused()
    if body.spec:
        attachment = body.spec.model_dump_json().encode()
    elif not body.epochs and (session := await _find_session(services, student, number)):
        attachment = await session.dump_checkpoint(with_timeline=False)
    else:
        raise UserError("errors.invalid.missing", field="spec")
    payload = {"epochs": epochs if body.spec else None}
    hand_in = await services.hand_ins.record_hand_in(
        student, challenge, arrived_at, payload=payload, attachment=attachment
    )
    timeout_seconds = _SCORE_TIMEOUT_SECONDS if challenge.due_at else None
    score = await services.hand_ins.wait_for_score(hand_in, timeout_seconds)
    receipt = {"handed_in_at": arrived_at, "pending": not score}
    if not score:
        return make_json_response(receipt, 202)
    ranking = rank_entries(student.classroom, challenge)
    rank = next((rank for rank, entrant, _ in ranking if entrant is student), None)
    return make_json_response(score.detail | receipt | {"rank": rank}, 201)
