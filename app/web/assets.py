"""Static assets, served gzip-compressed under URLs that contain a content hash."""

import gzip
import posixpath
import re
from collections.abc import Callable
from functools import cache, lru_cache
from hashlib import sha256
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

# static/ and templates/ are inside an installed package, and next to it in a checkout.
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
ROOT_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "static").is_dir() else _PACKAGE_DIRECTORY.parent
)
STATIC_DIRECTORY = ROOT_DIRECTORY / "static"
STYLE_BUNDLE_NAME = "styles.css"
PLOTLY_NAME = "plotly.min.js"

# Explicit, because the registry of some Windows machines maps .js to the wrong type.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_IMPORT_PATTERN = re.compile(r'^(?:import|\} from|export \{)[^"\n]*"(\.[^"]+)";', re.MULTILINE)


@cache
def get_content_hash() -> str:
    """Hash all assets. Every asset URL contains the hash, so responses can be immutable."""
    paths = sorted(path for path in STATIC_DIRECTORY.rglob("*") if path.suffix in MEDIA_TYPES)
    content = b"".join([version("plotly").encode(), *map(Path.read_bytes, paths)])
    return sha256(content).hexdigest()[:10]


@cache
def _build_style_bundle() -> bytes:
    """Concatenate all style sheets, with css/base/ first so that the others override it."""
    base_directory = STATIC_DIRECTORY / "css" / "base"
    paths = sorted(
        STATIC_DIRECTORY.rglob("*.css"),
        key=lambda path: (not path.is_relative_to(base_directory), path),
    )
    return b"\n".join(map(Path.read_bytes, paths))


@cache
def _read_plotly() -> bytes:
    package = find_spec("plotly")
    assert package and package.origin
    return (Path(package.origin).parent / "package_data" / PLOTLY_NAME).read_bytes()


@cache
def list_module_graph(entry_point: str) -> list[str]:
    """List `entry_point` and its transitive static imports, for `modulepreload` links."""
    modules = [entry_point]
    for name in modules:
        for specifier in _IMPORT_PATTERN.findall((STATIC_DIRECTORY / name).read_text("utf-8")):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), specifier))
            if path not in modules:
                modules.append(path)
    return modules


@lru_cache(maxsize=512)
def _compress_body(body: bytes) -> bytes:
    return gzip.compress(body, 6)


def make_compressed_response(
    request: Request,
    body: bytes,
    media_type: str | None,
    headers: dict[str, str],
    compress: Callable[[bytes], bytes] = _compress_body,
) -> Response:
    """Use gzip if the client accepts it. The default `compress` caches its results."""
    headers = headers | {"Vary": "Accept-Encoding", "X-Content-Type-Options": "nosniff"}
    if "gzip" in request.headers.get("accept-encoding", ""):
        body, headers["Content-Encoding"] = compress(body), "gzip"
    return Response(body, headers=headers, media_type=media_type)


class AssetFiles(StaticFiles):
    """Serves static/, the style bundle and Plotly. Mount it at a path with `{content_hash}`."""

    def __init__(self) -> None:
        super().__init__(directory=STATIC_DIRECTORY)
        self._generated_assets = {STYLE_BUNDLE_NAME: _build_style_bundle, PLOTLY_NAME: _read_plotly}

    async def get_response(self, path: str, scope: Scope) -> Response:
        read_body: Callable[[], bytes] | None = self._generated_assets.get(path)
        if not read_body or scope["method"] not in ("GET", "HEAD"):
            file_response = await super().get_response(path, scope)
            if not isinstance(file_response, FileResponse):
                return file_response
            read_body = Path(file_response.path).read_bytes
        # A page from before an upgrade still gets its assets, but must not cache them.
        is_current = scope["path_params"]["content_hash"] == get_content_hash()
        headers = {
            "Cache-Control": "public, max-age=31536000, immutable" if is_current else "no-store"
        }
        media_type = MEDIA_TYPES.get(Path(path).suffix)
        return await run_in_threadpool(
            lambda: make_compressed_response(Request(scope), read_body(), media_type, headers)
        )
