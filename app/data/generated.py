"""Synthetic data sets. Unless stated, points in the plane lie within [-6, 6] on both axes."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..nn.program import Array
from .table import Table

DOMAIN_LIMIT = 6.0
CONE_CENTRES = np.array([(x1, x2) for x2 in (2.5, -2.5) for x1 in (-4, 0, 4)])
CONE_HEIGHTS = np.array([1, -1, 1, -1, 1, -1])
GAUSSIAN_CENTRES = np.array([(-2.0, -2.0), (2.0, 2.0)])
# Maximum offset, at noise = 1, of the point at which a sample's label is evaluated.
LABEL_JITTER = 5
CHECKER_JITTER = 3
CHECKER_SIDE = 3
CIRCLE_RADIUS = 2.5


@dataclass(frozen=True)
class GeneratorOptions:
    """Generator parameters. Each generator uses only those that apply to it."""

    rng: np.random.Generator
    samples: int
    noise: float
    classes: int
    bits: int
    distance: float = 1.0

    def sample_uniform(self, half_width: float, columns: int = 2) -> Array:
        return self.rng.uniform(-half_width, half_width, (self.samples, columns))

    def add_jitter(self, points: Array, max_offset: float) -> Array:
        return points + self.sample_uniform(max_offset * self.noise)

    def get_balanced_labels(self, classes: int) -> Array:
        """Return `samples` labels, distributed equally over `classes`."""
        return np.arange(self.samples) % classes

    def get_class_positions(self, classes: int) -> Array:
        """Return each sample's relative position within its class, in [0, 1)."""
        return np.arange(self.samples) // classes / -(-self.samples // classes)


def _convert_polar(radius: Array | float, angle: Array) -> Array:
    """Convert to Cartesian coordinates. `angle` is measured clockwise from the x2 axis."""
    return np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])


def _build_classification_table(points: Array, labels: Array, classes: int = 2) -> Table:
    return Table(
        points,
        labels.astype(np.intp),
        tuple(range(classes)),
        bounds=((-DOMAIN_LIMIT, DOMAIN_LIMIT),) * 2,
    )


def _build_regression_table(points: Array, targets: Array) -> Table:
    return Table(
        points, targets.reshape(-1, 1), bounds=((-DOMAIN_LIMIT, DOMAIN_LIMIT),) * points.shape[1]
    )


def _build_truth_table(inputs: Array, labels: Array) -> Table:
    return Table(
        inputs,
        labels.astype(np.intp),
        tuple(range(int(labels.max()) + 1)),
        split="none",
        bounds=((-0.5, 1.5),) * inputs.shape[1],
    )


def generate_circle(options: GeneratorOptions) -> Table:
    inside = options.get_balanced_labels(2) == 1
    radius = options.rng.uniform(np.where(inside, 0, 3.5), np.where(inside, CIRCLE_RADIUS, 5))
    points = _convert_polar(radius, options.rng.uniform(0, 2 * np.pi, options.samples))
    return _build_classification_table(
        points, np.hypot(*options.add_jitter(points, LABEL_JITTER).T) < CIRCLE_RADIUS
    )


def generate_xor(options: GeneratorOptions) -> Table:
    points = options.sample_uniform(5)
    points += np.copysign(0.3, points)
    return _build_classification_table(
        points, options.add_jitter(points, LABEL_JITTER).prod(axis=1) >= 0
    )


def get_blob_variance(noise: float) -> float:
    return 0.5 + 7 * noise


def get_blob_centres(classes: int) -> Array:
    return _convert_polar(3.4, 2 * np.pi * np.arange(classes) / classes)


def _sample_blobs(options: GeneratorOptions, centres: Array) -> Table:
    labels = options.get_balanced_labels(len(centres))
    points = options.rng.normal(centres[labels], np.sqrt(get_blob_variance(options.noise)))
    return _build_classification_table(points, labels, len(centres))


def generate_gaussians(options: GeneratorOptions) -> Table:
    return _sample_blobs(options, GAUSSIAN_CENTRES)


def generate_blobs(options: GeneratorOptions) -> Table:
    return _sample_blobs(options, get_blob_centres(options.classes))


def _sample_spiral_arms(options: GeneratorOptions, arm_count: int, turns: float) -> Table:
    labels, positions = (
        options.get_balanced_labels(arm_count),
        options.get_class_positions(arm_count),
    )
    points = _convert_polar(
        5 * positions, 2 * np.pi * (turns * positions + (labels - 1) / arm_count)
    )
    return _build_classification_table(options.add_jitter(points, 1), labels, arm_count)


def generate_spiral(options: GeneratorOptions) -> Table:
    return _sample_spiral_arms(options, 2, turns=1.75)


def generate_spirals(options: GeneratorOptions) -> Table:
    return _sample_spiral_arms(options, options.classes, turns=0.9)


def get_upper_moon_points(positions: Array) -> Array:
    """Return the points of class 0's arc at `positions` in [0, 1]. Class 1's are their negation."""
    return _convert_polar(3.2, np.pi * (positions - 0.5)) - (1.6, 0.8)


def get_moon_deviation(noise: float) -> float:
    return 0.25 + 2 * noise


def generate_moons(options: GeneratorOptions) -> Table:
    labels = options.get_balanced_labels(2)
    upper = get_upper_moon_points(options.get_class_positions(2))
    points = np.where(labels[:, np.newaxis], -upper, upper)
    return _build_classification_table(
        options.rng.normal(points, get_moon_deviation(options.noise)), labels
    )


def generate_double_moon(options: GeneratorOptions) -> Table:
    """Generate Haykin's half rings of radius 10 and width 6, in his coordinates."""
    labels, distance = options.get_balanced_labels(2), options.distance
    upper = _convert_polar(
        options.rng.uniform(7, 13, options.samples),
        options.rng.uniform(-np.pi / 2, np.pi / 2, options.samples),
    )
    points = np.where(labels[:, np.newaxis], upper, (10, -distance) - upper)
    return Table(
        options.rng.normal(points, 5 * options.noise),
        labels.astype(np.intp),
        (0, 1),
        standardize=True,
        bounds=((-15.0, 25.0), (-20 - distance / 2, 20 - distance / 2)),
    )


def generate_checkerboard(options: GeneratorOptions) -> Table:
    points = options.sample_uniform(DOMAIN_LIMIT)
    return _build_classification_table(
        points, (options.add_jitter(points, CHECKER_JITTER) // CHECKER_SIDE).sum(axis=1) % 2
    )


def generate_two_spirals(options: GeneratorOptions) -> Table:
    """Generate Wieland's 194 points. As in the original benchmark, there is no test split."""
    index = np.arange(97)
    arm = _convert_polar(6.5 * (104 - index) / 104, index * np.pi / 16)
    return Table(
        np.concatenate([arm, -arm]),
        np.repeat([1, 0], 97),
        (0, 1),
        split="none",
        bounds=((-7.0, 7.0),) * 2,
    )


def generate_plane(options: GeneratorOptions) -> Table:
    points = options.sample_uniform(DOMAIN_LIMIT)
    return _build_regression_table(
        points, options.add_jitter(points, DOMAIN_LIMIT).sum(axis=1) / 10
    )


def generate_cones(options: GeneratorOptions) -> Table:
    points = options.sample_uniform(DOMAIN_LIMIT)
    distances = np.linalg.norm(
        options.add_jitter(points, DOMAIN_LIMIT)[:, np.newaxis] - CONE_CENTRES, axis=2
    )
    return _build_regression_table(points, np.maximum(1 - distances / 2, 0) @ CONE_HEIGHTS)


def _sample_noisy_curve(options: GeneratorOptions, x: Array, targets: Array) -> Table:
    return _build_regression_table(x, options.rng.normal(targets, options.noise))


def generate_sine(options: GeneratorOptions) -> Table:
    x = options.sample_uniform(DOMAIN_LIMIT, 1)
    return _sample_noisy_curve(options, x, np.sin(x))


def generate_bump(options: GeneratorOptions) -> Table:
    x = options.sample_uniform(DOMAIN_LIMIT, 1)
    return _sample_noisy_curve(options, x, 2 * np.exp(-np.square(x) / 2) - 1)


def generate_square_wave(options: GeneratorOptions) -> Table:
    x = options.sample_uniform(DOMAIN_LIMIT, 1)
    return _sample_noisy_curve(options, x, 0.8 * np.sign(np.sin(x)))


def _enumerate_bit_patterns(bits: int) -> Array:
    return np.array(list(product((0.0, 1.0), repeat=bits)))


def _build_parity_table(bits: int) -> Table:
    patterns = _enumerate_bit_patterns(bits)
    return _build_truth_table(patterns, patterns.sum(axis=1) % 2)


def generate_xor_gate(options: GeneratorOptions) -> Table:
    return _build_parity_table(2)


def generate_parity(options: GeneratorOptions) -> Table:
    return _build_parity_table(options.bits)


def generate_symmetry(options: GeneratorOptions) -> Table:
    patterns = _enumerate_bit_patterns(6)
    return _build_truth_table(patterns, (patterns == patterns[:, ::-1]).all(axis=1))


def generate_encoder(options: GeneratorOptions) -> Table:
    return _build_truth_table(np.eye(8), np.arange(8))
