"""Builds the FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute, iter_route_contexts
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from ..settings import Settings
from ..text import UserError
from . import monitoring
from .assets import AssetFiles
from .dependencies import enforce_members_only, public
from .middleware import RequestLimitMiddleware
from .pages import render_error, warm_page_caches
from .responses import ErrorResponse
from .routes import (
    answers,
    assignments,
    class_copies,
    class_page,
    classes,
    course_pages,
    datasets,
    exercises,
    experiments,
    gradebook,
    gradebook_files,
    gradebook_page,
    gradients,
    images,
    lessons,
    manual,
    materials,
    me,
    presets,
    reports,
    roster,
    runs,
    session_data,
    session_owners,
    sessions,
    sharing,
    site,
    stream,
    views,
    wall,
    workshop,
)
from .services import run_services

ROUTERS = (
    site.router,
    sessions.router,
    session_data.router,
    views.router,
    gradients.router,
    stream.router,
    sharing.router,
    runs.router,
    presets.router,
    datasets.router,
    images.router,
    workshop.router,
    experiments.router,
    course_pages.router,
    manual.router,
    lessons.router,
    exercises.router,
    answers.router,
    materials.router,
    class_page.router,
    classes.router,
    roster.router,
    assignments.router,
    gradebook.router,
    reports.router,
    gradebook_files.router,
    gradebook_page.router,
    class_copies.router,
    wall.router,
    session_owners.router,
    me.router,
)


def create_app(settings: Settings) -> FastAPI:
    def warm_up() -> None:
        warm_page_caches()
        # FastAPI builds the routes of included routers lazily, on first iteration.
        list(iter_route_contexts(app.routes))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with run_services(settings, warm_up) as services:
            app.state.services = services
            yield

    app = FastAPIOffline(
        title="Backprop Playground",
        version=version("backprop-playground"),
        lifespan=lifespan,
        dependencies=[Depends(enforce_members_only)],
        redoc_url=None,
        # By default, Swagger UI sends the schema's URL to an online validator.
        swagger_ui_parameters={"validatorUrl": None},
        responses={"4XX": {"model": ErrorResponse}, 503: {"model": ErrorResponse}},
        exception_handlers=dict.fromkeys(
            (UserError, RequestValidationError, HTTPException), render_error
        ),
    )
    # FastAPI defines the schema route itself, so the decorator cannot be used on it.
    for route in app.routes:
        if isinstance(route, APIRoute) and route.path == app.openapi_url:
            public(route.endpoint)
    if settings.replica:
        from .replica_middleware import ReplicaMiddleware  # It needs the `postgres` extra.

        app.add_middleware(ReplicaMiddleware)
    app.add_middleware(RequestLimitMiddleware)
    app.router.add_route("/metrics", monitoring.get_metrics, include_in_schema=False)
    app.mount("/static/{content_hash}", AssetFiles())
    for router in ROUTERS:
        app.include_router(router)
    return app
