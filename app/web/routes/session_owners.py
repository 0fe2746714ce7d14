"""The owner of a session, and copying a session to a new owner."""

from fastapi import Request, Response

from ..dependencies import CopyOwnerDep, IdentityDep, ServicesDep, SessionDep, SessionOwnerDep
from ..responses import make_json_response, make_status_response
from ..routing import Router
from .sessions import SessionStatus

router = Router(prefix="/api/sessions/{session_id}", tags=["classes"])


@router.get("/owner")
async def get_owner(
    services: ServicesDep, identity: IdentityDep, owner: SessionOwnerDep
) -> Response:
    """The `name` of the student who owns the session (or null), whether it is the caller's `own`,
    the code of its `class`, and the number of the `handout` that it was opened from."""
    student = services.classroom.find_student(owner)
    return make_json_response(
        {
            "name": student and student.classroom.get_display_names()[student.id],
            "own": identity.is_student_owner(owner),
            "class": student and student.classroom.code,
            "handout": owner.assignment_number,
        }
    )


@router.post("/copy", status_code=201, response_model=SessionStatus)
async def copy_session(
    request: Request, services: ServicesDep, session: SessionDep, owner: CopyOwnerDep
) -> Response:
    """Creates a paused copy owned by the caller, with the same history and no challenge rules."""
    checkpoint = await session.dump_checkpoint()
    return make_status_response(
        request, await services.sessions.create_session(checkpoint, owner), 201
    )
