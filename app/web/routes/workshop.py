"""The threshold workshop: its page, and specs generated from a truth table or polygon."""

from fastapi import Request, Response
from pydantic import BaseModel

from ...schema.spec import Spec
from ...workshop import Polygon, TruthTable, build_polygon_spec, build_truth_table_spec
from ..pages import render_page
from ..responses import make_json_response
from ..routing import Router

router = Router(tags=["workshop"])


class GeneratedSpecResponse(BaseModel):
    """The network's weights are in the spec, so a session created from it needs no training."""

    spec: Spec


@router.get("/workshop", include_in_schema=False)
async def render_workshop_page(request: Request) -> Response:
    return render_page(request, "workshop.html")


@router.post("/api/specs/from-truth-table", response_model=GeneratedSpecResponse)
async def create_truth_table_network(table: TruthTable) -> Response:
    """A threshold network that computes a Boolean function of up to four inputs."""
    return make_json_response({"spec": build_truth_table_spec(table)})


@router.post("/api/specs/from-polygon", response_model=GeneratedSpecResponse)
async def create_polygon_network(polygon: Polygon) -> Response:
    """A threshold network that gives 1 inside a polygon and on its edges, and 0 outside."""
    return make_json_response({"spec": build_polygon_spec(polygon)})
