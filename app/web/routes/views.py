"""A session's views over REST, including the loss landscape and the translated hint."""

from typing import Annotated

from fastapi import Query, Request, Response

from ...probes import landscape
from ...probes.hints import find_hint
from ...probes.views import View, boundary, get_views
from ...schema.fields import StrictModel, parse_model
from ...text import translate
from ..dependencies import SessionDep
from ..responses import get_request_language, make_json_response
from ..routing import Router

router = Router(prefix="/api/sessions/{session_id}", tags=["readings"])


@router.post("/views/landscape")
async def get_landscape(session: SessionDep, params: landscape.Params | None = None) -> Response:
    """The loss over two weights or the run's two principal directions, with its trajectory."""
    return make_json_response(
        await session.read_run(
            landscape.compute_landscape_incrementally, params or landscape.Params()
        )
    )


@router.get("/hint")
async def get_hint(request: Request, session: SessionDep) -> Response:
    """`hint` is null when nothing is wrong. To apply it, PATCH its `patch` and obey `reset`."""
    hint, language = await session.read_run(find_hint), get_request_language(request)
    if hint is None:
        return make_json_response({"hint": None})
    translations = {
        "title": translate(f"hints.fault.{hint.fault}", language),
        "evidence": hint.evidence.translate(language),
        "remedy": hint.remedy.translate(language),
    }
    return make_json_response({"hint": vars(hint) | translations})


@router.get("/boundary")
async def get_boundary(
    session: SessionDep, axes: Annotated[list[int] | None, Query()] = None, size: int = 48
) -> Response:
    """`outputs[k][row][column]` is output k at (`x[column]`, `y[row]`)."""
    params = parse_model(boundary.Params, {"size": size} | ({"axes": axes} if axes else {}))
    return make_json_response(await session.read_run(boundary.compute_plot_data, params))


def _add_view_route(name: str, view: View) -> None:
    async def compute_view(session: SessionDep, params: StrictModel | None = None) -> Response:
        return make_json_response(
            await session.read_run(view.compute_view, params or parse_model(view.params, {}))
        )

    compute_view.__annotations__["params"] = view.params | None
    router.add_api_route(
        f"/views/{name}",
        compute_view,
        methods=["POST"],
        name=f"view_{name}",
        description=view.summary,
    )


for _name, _view in get_views().items():
    _add_view_route(_name, _view)
