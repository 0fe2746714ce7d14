"""The Gradebook page."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import RedirectResponse

from ...classroom.auth import normalize_code
from ...classroom.gradebook import list_course_items
from ..dependencies import IdentityDep, ServicesDep
from ..pages import render_page
from ..responses import get_request_language
from ..routing import Router

router = Router(include_in_schema=False)


@router.get("/gradebook")
async def render_gradebook_page(
    request: Request,
    services: ServicesDep,
    identity: IdentityDep,
    code: Annotated[str, Query(alias="class", max_length=32)] = "",
) -> Response:
    if not (code and (identity.is_teacher or identity.assistant)):
        return RedirectResponse(f"{request.scope['root_path']}/class", 303)
    return render_page(
        request,
        "gradebook.html",
        code=normalize_code(code),
        course=await list_course_items(
            services.database, services.data_dir, get_request_language(request)
        ),
        is_teacher=identity.is_teacher,
    )
