"""The Class page and its data: course items, server addresses and the QR code for joining."""

import asyncio
import io
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, Query, Request, Response

from ...classroom.gradebook import list_course_items
from ...classroom.network_addresses import is_in_container, list_local_addresses
from ..dependencies import (
    IdentityDep,
    ServicesDep,
    SettingsDep,
    StaffClassroomDep,
    public,
    require_staff,
)
from ..pages import render_page
from ..responses import get_request_language, make_json_response
from ..routing import Router

router = Router(tags=["classes"])


@router.get("/class", include_in_schema=False)
@public
async def render_class_page(
    request: Request, services: ServicesDep, identity: IdentityDep
) -> Response:
    return render_page(
        request,
        "class.html",
        course=await list_course_items(
            services.database, services.data_dir, get_request_language(request)
        ),
        is_teacher=identity.is_teacher,
        members_only=services.settings.members_only,
    )


@router.get("/api/course")
async def get_course(request: Request, services: ServicesDep) -> Response:
    """The lessons and exercises that can be assigned to a class."""
    return make_json_response(
        {
            "items": await list_course_items(
                services.database, services.data_dir, get_request_language(request)
            )
        }
    )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


@router.get("/api/addresses", dependencies=[Depends(require_staff)])
async def get_addresses(settings: SettingsDep) -> Response:
    """The server's network addresses, and whether it is `listening` on more than loopback."""
    return make_json_response(
        {
            "public_url": settings.public_url,
            "addresses": await asyncio.to_thread(
                list_local_addresses, settings.host, settings.port
            ),
            "listening": not _is_loopback(settings.host),
            "container": is_in_container(),
        }
    )


@router.get("/api/classes/{code}/qr.svg", response_class=Response)
async def get_qr_code(
    request: Request,
    settings: SettingsDep,
    classroom: StaffClassroomDep,
    address: Annotated[str | None, Query(max_length=300, pattern=r"^https?://[^\s?#]+$")] = None,
) -> Response:
    """A QR code of the link for joining the class. `address` is the server's base URL."""
    import segno

    address = address or settings.public_url or str(request.base_url)
    svg_buffer = io.BytesIO()
    segno.make_qr(f"{address.rstrip('/')}/class#join={classroom.code}", error="m").save(
        svg_buffer, kind="svg", light="white", border=3, omitsize=True
    )
    return Response(svg_buffer.getvalue(), media_type="image/svg+xml")
