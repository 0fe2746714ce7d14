"""Successive scenes of unseen digits, with their true and detected boxes."""

from typing import Any

import numpy as np
from pydantic import Field

from ...data.images.scene_sets import SHOWN_SCENE_COUNT
from ...data.images.scenes import Scenes
from ...training.run import TrainingRun
from ..scene_detection import DetectionOptions, describe_scenes, get_shown_scenes, propose_boxes

FRAME_INTERVAL = 3
IS_DEFERRABLE = True
SUPPORTS_DETECTORS = True


class Params(DetectionOptions):
    start: int = Field(0, ge=0, lt=SHOWN_SCENE_COUNT)
    count: int = Field(8, ge=1, le=16)


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    shown = get_shown_scenes(run.model)
    indices = (params.start + np.arange(params.count)) % SHOWN_SCENE_COUNT
    scenes = Scenes(shown.pixels[indices], shown.objects[indices])
    candidates = propose_boxes(run.model, scenes.pixels, params.stride)
    return {"indexes": indices.tolist(), "scenes": describe_scenes(scenes, candidates, params)}
