"""The playground page and the health check."""

from fastapi import Request, Response

from ...store.database import check_connection
from ..dependencies import ServicesDep, public
from ..pages import render_page
from ..responses import make_json_response
from ..routing import Router

router = Router()


@router.get("/healthz", tags=["server"])
@public
async def get_health(services: ServicesDep) -> Response:
    """Returns 200 when the server is ready to train, and 503 while its database is unreachable."""
    await services.database.read(check_connection)
    return make_json_response({"status": "ok"})


@router.get("/", include_in_schema=False)
async def render_playground_page(request: Request) -> Response:
    return render_page(request, "playground.html")
