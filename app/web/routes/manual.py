"""The pages and pictures of the manual."""

from fastapi import HTTPException, Request, Response
from fastapi.responses import FileResponse

from ..manual import FIRST_PAGE, get_manual_pages, get_manual_pictures
from ..pages import render_page
from ..routing import Router

router = Router(include_in_schema=False)


@router.get("/manual")
@router.get("/manual/{name}")
def render_manual_page(request: Request, name: str = FIRST_PAGE) -> Response:
    if name not in (pages := get_manual_pages()):
        raise HTTPException(404)
    return render_page(request, "manual.html", manual_pages=pages, current_name=name)


@router.get("/manual/pictures/{name}")
def get_manual_picture(name: str) -> Response:
    if not (path := get_manual_pictures().get(name)):
        raise HTTPException(404)
    return FileResponse(path)
