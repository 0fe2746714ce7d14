"""The Prometheus endpoint."""

import secrets

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from ..classroom.credentials import hash_secret
from ..text import UserError
from . import metrics
from .dependencies import get_bearer_token
from .services import Services


async def get_metrics(request: Request) -> Response:
    """Not an API route, whose authentication would throttle the token as a wrong teacher key."""
    services: Services = request.app.state.services
    token = services.settings.metrics_token
    if not token or not secrets.compare_digest(
        hash_secret(get_bearer_token(request)), hash_secret(token.get_secret_value())
    ):
        raise UserError("errors.http.404", status=404)
    memory_units = services.sessions.list_memory_units()
    metrics.LOADED_SESSIONS.set(len(memory_units))
    metrics.USED_MEMORY_UNITS.set(sum(memory_units))
    metrics.MEMORY_UNITS.set(services.settings.seats)
    metrics.ACTIVE_EXPERIMENTS.set(len(services.experiments.get_active_owners()))
    metrics.LEASES.set(len(services.replica.leases.list_keys()) if services.replica else 0)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
