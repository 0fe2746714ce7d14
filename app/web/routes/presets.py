"""The list of preset specs."""

from fastapi import Request, Response

from ...schema.presets import PRESETS
from ...schema.spec import Spec
from ...text import translate
from ..responses import get_request_language, make_json_response
from ..routing import Router

router = Router(tags=["specs"])


@router.get("/api/presets")
async def list_presets(request: Request) -> Response:
    """Each with its `spec`, whether it is `good`, and one sentence of `why`."""
    language = get_request_language(request)
    return make_json_response(
        [
            {
                "name": name,
                "good": preset.is_recommended,
                "title": translate(f"presets.{name}.label", language),
                "why": translate(f"presets.{name}.help", language),
                "pace": preset.epochs_per_second,
                "spec": Spec.model_validate(preset.spec),
            }
            for name, preset in PRESETS.items()
        ]
    )
