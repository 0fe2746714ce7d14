"""The ten digits as pen strokes in a unit square, y downwards."""

import numpy as np


def _build_arc(x, y, x_radius, y_radius, start, end):
    angles = np.radians(np.linspace(start, end, 14))
    return np.column_stack([x + x_radius * np.cos(angles), y + y_radius * np.sin(angles)]).tolist()


STROKES = {
    0: [_build_arc(0.5, 0.5, 0.3, 0.5, -90, 270)],
    1: [[[0.52, 0], [0.48, 1]]],
    2: [[*_build_arc(0.48, 0.25, 0.26, 0.25, 190, 390), [0.2, 1], [0.85, 1]]],
    3: [
        _build_arc(0.45, 0.24, 0.27, 0.24, 210, 450) + _build_arc(0.45, 0.74, 0.32, 0.26, 270, 510)
    ],
    4: [[[0.4, 0], [0.12, 0.62], [0.85, 0.62]], [[0.68, 0.2], [0.6, 1]]],
    5: [[[0.8, 0], [0.28, 0], [0.25, 0.42], *_build_arc(0.45, 0.7, 0.3, 0.3, 250, 500)]],
    6: [_build_arc(0.65, 0.7, 0.43, 0.7, 265, 180) + _build_arc(0.5, 0.75, 0.28, 0.25, 180, -180)],
    7: [[[0.15, 0], [0.8, 0], [0.4, 1]], [[0.3, 0.52], [0.85, 0.52]]],
    8: [_build_arc(0.5, 0.24, 0.24, 0.24, 90, 450), _build_arc(0.5, 0.74, 0.28, 0.26, -90, 270)],
    9: [[*_build_arc(0.48, 0.25, 0.27, 0.25, 0, 360), [0.72, 0.7], [0.6, 1]]],
}


UNCROSSED_SEVENS = [[[0.15, 0], [0.8, 0], [0.4, 1]]], [[[0.1, 0.15], [0.1, 0], [0.8, 0], [0.6, 1]]]


def shear_strokes(strokes, slant):
    """Shear `strokes` to the right by `slant` times the height."""
    return [[[x - slant * y, y] for x, y in stroke] for stroke in strokes]


def get_digit_strokes(digit, size=1.0, left=0.0, top=0.0):
    return [(np.array(stroke) * size + [left, top]).tolist() for stroke in STROKES[digit]]
