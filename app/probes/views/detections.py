"""One scene or drawing, with every cell's or window's box and those that survive suppression."""

from typing import Any

import numpy as np
from pydantic import Field

from ...data.images.handwriting import rasterize_scene
from ...data.images.scene_sets import SHOWN_SCENE_COUNT
from ...data.images.scenes import SCENE_SIDE, Scenes
from ...nn.boxes import NO_OBJECT
from ...training.run import TrainingRun
from ..image_input import Strokes, check_stroke_length
from ..scene_detection import DetectionOptions, describe_scenes, get_shown_scenes, propose_boxes

SUPPORTS_DETECTORS = True


class Params(DetectionOptions):
    index: int = Field(0, ge=0, lt=SHOWN_SCENE_COUNT)
    strokes: Strokes | None = None
    """A drawing to use instead: lists of [x, y] in the scene's pixels, y down."""


def compute_view(run: TrainingRun, params: Params) -> dict[str, Any]:
    """`candidates` has a list for each property, with one entry for each cell or window."""
    shown, selection = get_shown_scenes(run.model), slice(params.index, params.index + 1)
    scenes = Scenes(shown.pixels[selection], shown.objects[selection])
    if params.strokes:
        check_stroke_length(params.strokes)
        pixels = rasterize_scene(params.strokes, SCENE_SIDE)
        scenes = Scenes(pixels[np.newaxis], np.full_like(scenes.objects, NO_OBJECT))
    candidates = propose_boxes(run.model, scenes.pixels, params.stride)
    return describe_scenes(scenes, candidates, params)[0] | {
        "candidates": {
            "labels": candidates.labels[0].tolist(),
            "boxes": candidates.unclipped_corners[0].round(2).tolist(),
            "scores": candidates.scores[0].round(4).tolist(),
            "confidences": candidates.confidences[0].round(4).tolist(),
        }
    }
