"""Renders pages from Jinja templates in the visitor's language and theme."""

import json
from functools import cache
from secrets import token_hex
from typing import Any, cast

from fastapi import Request, Response, WebSocket
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from ..data.thumbnails import get_thumbnails
from ..schema.spec import Spec
from ..text import LANGUAGES, UserError, get_catalogue, translate
from . import assets
from .middleware import BROWSER_COOKIE
from .responses import get_close_arguments, get_request_language, handle_error

THEMES = ("light", "dark")
NAVIGATION = (
    ("playground", "./"),
    *((page, page) for page in ("workshop", "experiments", "images", "lessons", "class")),
)
# The longest lifetime that browsers allow. Every page renews it.
_BROWSER_COOKIE_SECONDS = 400 * 86_400
# Same-origin only. Plotly needs 'unsafe-eval' for 3-D plots and 'unsafe-inline' for styles.
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; script-src 'self' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; base-uri 'self'"
)

_environment = Environment(
    loader=FileSystemLoader(assets.ROOT_DIRECTORY / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


@cache
def _list_slot_templates(name: str) -> list[str]:
    """List the templates in templates/slots/<name>/, sorted by file name."""
    return _environment.list_templates(filter_func=lambda path: path.startswith(f"slots/{name}/"))


@cache
def _serialize_boot_data(language: str) -> Markup:
    """Serialize the data embedded in every page: translations, spec schema, defaults, data sets."""
    boot_data = {
        "texts": get_catalogue(language),
        "schema": Spec.model_json_schema(),
        "defaults": Spec().model_dump(),
        "datasets": get_thumbnails(),
    }
    return htmlsafe_json_dumps(boot_data, **_environment.policies["json.dumps_kwargs"])


_environment.globals |= {
    "navigation": NAVIGATION,
    "slot": _list_slot_templates,
    "asset": lambda name: f"static/{assets.get_content_hash()}/{name}",
    "imported_by": assets.list_module_graph,
}


def warm_page_caches() -> None:
    """Compile the templates and fill the caches before the first request."""
    for template in _environment.list_templates():
        _environment.get_template(template)
    for language in LANGUAGES:
        _serialize_boot_data(language)
    assets.get_content_hash()


def render_page(request: Request, template: str, **context: Any) -> Response:
    language, theme = get_request_language(request), request.cookies.get("theme")
    html = _environment.get_template(template).render(
        language=language,
        theme=theme if theme in THEMES else None,
        query=request.query_params,
        root=request.scope["root_path"],
        t=lambda key, **values: translate(key, language, **values),
        boot=_serialize_boot_data(language),
        **context,
    )
    headers = {
        "Cache-Control": "no-store",
        "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
        "Referrer-Policy": "same-origin",
    }
    response = assets.make_compressed_response(request, html.encode(), "text/html", headers)
    # It owns a visitor's kept runs, and distinguishes browsers that share an IP address.
    response.set_cookie(
        BROWSER_COOKIE,
        request.cookies.get(BROWSER_COOKIE) or token_hex(16),
        max_age=_BROWSER_COOKIE_SECONDS,
        path=f"{request.scope['root_path']}/",
        httponly=True,
    )
    return response


async def render_error(request: Request | WebSocket, error: Exception) -> Any:
    """Respond with an HTML error page to a page request, and with JSON otherwise."""
    # A browser, which sends Origin, exposes a close code but not a failed handshake's status.
    if (
        isinstance(request, WebSocket)
        and isinstance(error, UserError)
        and ("origin" in request.headers or error.status not in (401, 403))
    ):
        await request.accept()
        return await request.close(*get_close_arguments(request, error))
    request = cast(Request, request)
    response = await handle_error(request, error)
    if "text/html" not in request.headers.get("accept", "") or "/api/" in request.url.path:
        return response
    page = render_page(request, "problem.html", message=json.loads(bytes(response.body))["message"])
    page.status_code = response.status_code
    for name in ("location", "allow", "retry-after"):
        if name in response.headers:
            page.headers[name] = response.headers[name]
    return page
