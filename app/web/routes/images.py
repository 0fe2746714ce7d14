"""The Images and detection pages, and their endpoints other than session views."""

from functools import cache
from typing import Any

from fastapi import Request, Response

from ...data.images.datasets import IMAGE_SETS, is_available
from ...probes.scene_detection import ScanOptions, measure_method
from ...probes.views import misread
from ...schema.detection_presets import get_detection_presets
from ...schema.image_presets import get_image_presets, get_reference_networks
from ...schema.network import ImageNetworkSpec
from ...training.shapes import compute_layer_sizes
from ..dependencies import ServicesDep, SessionDep
from ..pages import render_page
from ..responses import make_json_response, serialize_error
from ..routing import Router

router = Router(tags=["images"])


@cache
def _get_networks() -> dict[str, Any]:
    return {
        "presets": {name: get_image_presets(name) for name in IMAGE_SETS},
        "giants": get_reference_networks(),
    }


@router.get("/images", include_in_schema=False)
async def render_images_page(request: Request) -> Response:
    return render_page(request, "images.html")


@router.get("/images/detection", include_in_schema=False)
async def render_detection_page(request: Request) -> Response:
    return render_page(request, "detection.html")


@router.get("/api/images")
async def list_image_sets(services: ServicesDep) -> Response:
    """Which image sets are `installed`, the `presets` for each, and the `giants` for sizes only."""
    installed = {name: is_available(name, services.data_dir) for name in IMAGE_SETS}
    return make_json_response({"installed": installed, **_get_networks()})


@router.post("/api/images/sizes")
async def get_layer_sizes(request: Request, network: ImageNetworkSpec) -> Response:
    """Each layer's shape, receptive field and parameters, up to a `problem` if there is one."""
    layers, error = compute_layer_sizes(network)
    return make_json_response(
        {"layers": layers, "problem": error and serialize_error(request, error)}
    )


@router.post("/api/sessions/{session_id}/misread")
async def find_misclassified(session: SessionDep) -> Response:
    """The view `misread`, over every test image."""
    return make_json_response(await session.run_on_copy(misread.evaluate_full_split))


@router.get("/api/detection")
async def list_detection_presets() -> Response:
    """The `presets` for localization, a sliding window and YOLO."""
    return make_json_response({"presets": get_detection_presets()})


@router.post("/api/sessions/{session_id}/detection-scores")
async def measure_detection(session: SessionDep, options: ScanOptions | None = None) -> Response:
    """`map` and `iou` on 100 scenes, and `passes`, `multiplications` and `seconds` for one."""
    return make_json_response(await session.run_on_copy(measure_method, options or ScanOptions()))
