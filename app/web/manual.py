"""Converts the Markdown files of docs/ to HTML, so that the manual can be read offline."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from .assets import ROOT_DIRECTORY

MANUAL_DIRECTORY = ROOT_DIRECTORY / "docs"
FIRST_PAGE = "playground"


@dataclass(frozen=True)
class ManualPage:
    title: str
    html: str


def _resolve_url(url: str, page_name: str) -> str | None:
    """Return `url` relative to the site's root, or None for a file that is not in the manual."""
    parts = urlsplit(url)
    if parts.scheme:
        return url
    if parts.path.startswith("../"):
        return None
    return parts._replace(path=f"manual/{parts.path.removesuffix('.md') or page_name}").geturl()


def _render_page(path: Path) -> ManualPage:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.anchors import anchors_plugin

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.use(anchors_plugin, max_level=4).parse(path.read_text(encoding="utf-8"))
    for token in (child for block in tokens for child in block.children or ()):
        for name in token.attrs.keys() & {"href", "src"}:
            if url := _resolve_url(str(token.attrs.pop(name)), path.stem):
                token.attrs[name] = url
    return ManualPage(tokens[1].content, parser.renderer.render(tokens, parser.options, {}))


@cache
def get_manual_pages() -> dict[str, ManualPage]:
    """Return the pages by file name: `FIRST_PAGE`, then the others in the order of their titles."""
    pages = {path.stem: _render_page(path) for path in MANUAL_DIRECTORY.glob("*.md")}
    return dict(sorted(pages.items(), key=lambda item: (item[0] != FIRST_PAGE, item[1].title)))


@cache
def get_manual_pictures() -> dict[str, Path]:
    return {path.name: path for path in MANUAL_DIRECTORY.glob("pictures/*")}
