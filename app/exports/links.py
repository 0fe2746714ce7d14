"""Share links. All data is in the URL fragment, so any installation can open a link.

    #run=<JSON of a SharedRun>&table_<name>=<an upload>&hide=<names>&compact=1&v=1

`run` and tables are zlib-compressed and encoded as URL-safe Base64. The version comes last, so
truncation at any position is detected.
"""

import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import Field
from pydantic_core import from_json, to_json

from ..data.embedded_tables import (
    find_upload_names,
    import_tables,
    load_untrusted_table,
    read_referenced_tables,
    require_all,
)
from ..data.images.datasets import IMAGE_SETS
from ..data.images.scene_sets import SCENE_SETS
from ..data.uploads import UPLOAD_QUOTA_BYTES, get_upload_path
from ..schema.fields import StrictModel, parse_model
from ..schema.spec import Spec
from ..text import UserError
from ..training.edit_log import Count, Edits
from . import tensorflow_links

VERSION = 1
MAX_LINK_LENGTH = 500_000
# Most mail and chat programs break longer links, so tables are embedded only up to this length.
MAX_PORTABLE_LINK_LENGTH = 8_000
_MAX_RUN_BYTES = 8_000_000
MAX_TABLE_BYTES = 400_000

ControlName = Annotated[str, Field(pattern=r"^[a-z0-9_.*-]{1,64}$")]
HiddenControls = Annotated[list[ControlName], Field(max_length=100)]


class AuthorProgress(StrictModel):
    """The author's training progress when the link was created."""

    epoch: Count
    updates: Count
    train_loss: float | None


class DisplayOptions(StrictModel):
    """Display options for the output plot. Null uses the page's default."""

    show_test: bool | None = None
    discretize: bool | None = None


class SharedRun(StrictModel):
    spec: Spec
    """The initial spec."""
    edits: Edits = Field([])
    """The author's edits during training. `POST .../replay` applies them again."""
    reached: AuthorProgress | None = None
    display: DisplayOptions = DisplayOptions()


class PageOptions(StrictModel):
    hidden: HiddenControls = Field([])
    """The controls to hide."""
    compact: bool = False
    """Without the header and the drawer, for an iframe."""


def _get_page_name(spec: Spec | None) -> Literal["playground", "images", "detection"]:
    name = spec and getattr(spec.data, "name", None)
    if name in SCENE_SETS:
        return "detection"
    return "images" if name in IMAGE_SETS else "playground"


class Link(PageOptions, SharedRun):
    source: Literal["backprop_playground", "tensorflow_playground"] = "backprop_playground"
    page: Literal["playground", "images", "detection"] = Field(
        default_factory=lambda fields: _get_page_name(fields.get("spec"))
    )
    """The page that shows this run."""


def _compress_base64(content: bytes) -> str:
    return urlsafe_b64encode(zlib.compress(content)).decode().rstrip("=")


def _decompress_base64(text: str, max_bytes: int) -> bytes:
    decompressor = zlib.decompressobj()
    content = decompressor.decompress(urlsafe_b64decode(text + "=="), max_bytes)
    require_all(decompressor.eof)
    return content


def write_link(
    shared_run: SharedRun, page_options: PageOptions, data_dir: Path
) -> tuple[str, bool]:
    """Return the URL fragment, including `#`, and whether it embeds all the tables it needs."""
    document = shared_run.model_dump()
    document["edits"] = [edit.model_dump(exclude_defaults=True) for edit in shared_run.edits]
    content = to_json(document)
    run_parameter = f"#run={_compress_base64(content)}" if len(content) <= _MAX_RUN_BYTES else ""
    trailing_parameters = "".join(
        [
            f"&hide={','.join(page_options.hidden)}" if page_options.hidden else "",
            "&compact=1" if page_options.compact else "",
            f"&v={VERSION}",
        ]
    )
    if not run_parameter or len(run_parameter + trailing_parameters) > MAX_LINK_LENGTH:
        raise UserError("sharing.errors.link_too_long", most=MAX_LINK_LENGTH)
    tables = read_referenced_tables(document, data_dir)
    if sum(map(len, tables.values())) <= MAX_TABLE_BYTES:
        table_parameters = "".join(
            f"&{name}={_compress_base64(table)}" for name, table in tables.items()
        )
        if (
            not tables
            or len(run_parameter + table_parameters + trailing_parameters)
            <= MAX_PORTABLE_LINK_LENGTH
        ):
            return run_parameter + table_parameters + trailing_parameters, True
    return run_parameter + trailing_parameters, False


def _parse_native_link(parameters: dict[str, str], data_dir: Path, quota_bytes: int) -> Link:
    version = parameters.get("v", "")
    if re.fullmatch(r"[0-9]{1,6}", version) and int(version) > VERSION:
        raise UserError("sharing.errors.link_newer", field="url")
    try:
        document = from_json(_decompress_base64(parameters["run"], _MAX_RUN_BYTES))
        require_all(version == str(VERSION), isinstance(document, dict))
        names = find_upload_names(document) & parameters.keys()
        require_all(sum(len(parameters[name]) for name in names) <= MAX_PORTABLE_LINK_LENGTH)
        tables = {
            name: load_untrusted_table(_decompress_base64(parameters[name], MAX_TABLE_BYTES))
            for name in names
        }
    except zlib.error, LookupError, TypeError, ValueError:
        raise UserError("sharing.errors.link_damaged", field="url") from None
    page_options = {
        "hidden": [name for name in parameters.get("hide", "").split(",") if name],
        "compact": parameters.get("compact") in ("1", "true"),
    }
    link = parse_model(Link, document | page_options)
    if not all(
        get_upload_path(data_dir, name).exists() for name in find_upload_names(link) - names
    ):
        raise UserError("sharing.errors.link_table_elsewhere", field="url")
    return parse_model(Link, import_tables(tables, link, data_dir, quota_bytes)) if tables else link


def read_link(url: str, data_dir: Path, quota_bytes: int = UPLOAD_QUOTA_BYTES) -> Link:
    """Parse a share link or a TensorFlow Playground link of any host, without network access."""
    # Mail programs wrap long lines, and a link copied from HTML source is still escaped.
    address, _, fragment = "".join(url.split()).replace("&amp;", "&").rpartition("#")
    parameters = {
        key: unquote(value)
        for key, _, value in (pair.partition("=") for pair in fragment.split("&"))
    }
    if "run" in parameters:
        return _parse_native_link(parameters, data_dir, quota_bytes)
    if tensorflow_links.is_tensorflow_link(address or fragment, parameters):
        return parse_model(Link, tensorflow_links.convert_link(parameters))
    raise UserError("sharing.errors.not_a_link", field="url")
