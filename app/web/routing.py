"""A router that parses large JSON bodies in a job process, to keep the event loop responsive."""

import json
from collections.abc import Callable, Coroutine
from functools import partial
from time import time
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import WrapValidator

from ..schema.fields import parse_json
from ..text import UserError
from ..workers.ipc import PickledValue, pickle_result
from .middleware import MAX_SMALL_BODY_BYTES

_SKIP_IF_PICKLED = WrapValidator(
    lambda body, validate: body if isinstance(body, PickledValue) else validate(body)
)

Body = TypeVar("Body")
# A body that the route only passes to a worker. A large one remains a `PickledValue` until then.
Forwarded = Annotated[Body, _SKIP_IF_PICKLED]


class _OffloadedJsonRequest(Request):
    def __init__(self, request: Request, body_type: object, is_forwarded: bool) -> None:
        super().__init__(request.scope, request.receive)
        self._body_type, self._is_forwarded = body_type, is_forwarded

    async def form(self, **limits: Any) -> Any:  # type: ignore[override]
        """A large uploaded file is buffered on disk. FastAPI would report a failure as 400."""
        try:
            return await super().form(**limits)
        except OSError as error:
            raise UserError("errors.server.disk", status=503, reason=error.strerror) from None

    async def json(self) -> Any:
        body = await self.body()
        self.state.arrived_at = time()
        if len(body) <= MAX_SMALL_BODY_BYTES:
            return json.loads(body)
        run_job = self.app.state.services.jobs.run_job
        if self._is_forwarded:
            return PickledValue(await run_job(pickle_result, parse_json, self._body_type, body))
        return await run_job(parse_json, self._body_type, body)


class _OffloadedJsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        default_handler = super().get_route_handler()
        if not self.body_field:
            return default_handler
        field = self.body_field.field_info
        is_forwarded = _SKIP_IF_PICKLED in field.metadata

        async def handle_request(request: Request) -> Response:
            return await default_handler(
                _OffloadedJsonRequest(request, field.annotation, is_forwarded)
            )

        return handle_request


async def _get_arrival_time(request: Request) -> float:
    """The Unix time at which the whole body had arrived, before it waited for a parsing job."""
    arrived_at: float = getattr(request.state, "arrived_at", time())
    return arrived_at


# Dependencies resolve in order, so this must be the first parameter of a route.
ArrivalDep = Annotated[float, Depends(_get_arrival_time)]

Router = partial(APIRouter, route_class=_OffloadedJsonRoute)
