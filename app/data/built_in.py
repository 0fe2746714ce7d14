"""Registry of built-in data sets. A new one needs an entry here and a label in the catalogue."""

from collections.abc import Callable
from dataclasses import dataclass

from . import generated
from .bundled import load_bundled_table
from .generated import GeneratorOptions
from .table import Table

_SAMPLING_FIELDS = ("samples", "noise", "test_fraction")


@dataclass(frozen=True)
class BuiltInDataset:
    create_table: Callable[[GeneratorOptions], Table]
    group: str
    spec_fields: tuple[str, ...] = (
        _SAMPLING_FIELDS  # The fields of the spec's `data` that affect the result.
    )


def _define_bundled_dataset(name: str) -> BuiltInDataset:
    return BuiltInDataset(lambda options: load_bundled_table(name), "tables", ("test_fraction",))


BUILT_IN_DATASETS = {
    "circle": BuiltInDataset(generated.generate_circle, "classes"),
    "xor": BuiltInDataset(generated.generate_xor, "classes"),
    "gaussians": BuiltInDataset(generated.generate_gaussians, "classes"),
    "spiral": BuiltInDataset(generated.generate_spiral, "classes"),
    "moons": BuiltInDataset(generated.generate_moons, "classes"),
    "blobs": BuiltInDataset(generated.generate_blobs, "classes", (*_SAMPLING_FIELDS, "classes")),
    "spirals": BuiltInDataset(
        generated.generate_spirals, "classes", (*_SAMPLING_FIELDS, "classes")
    ),
    "checkerboard": BuiltInDataset(generated.generate_checkerboard, "classes"),
    "two_spirals": BuiltInDataset(generated.generate_two_spirals, "classes", ()),
    "double_moon": BuiltInDataset(
        generated.generate_double_moon, "classes", (*_SAMPLING_FIELDS, "distance")
    ),
    "plane": BuiltInDataset(generated.generate_plane, "regression"),
    "cones": BuiltInDataset(generated.generate_cones, "regression"),
    "sine": BuiltInDataset(generated.generate_sine, "regression"),
    "bump": BuiltInDataset(generated.generate_bump, "regression"),
    "square_wave": BuiltInDataset(generated.generate_square_wave, "regression"),
    "xor_gate": BuiltInDataset(generated.generate_xor_gate, "logic", ()),
    "parity": BuiltInDataset(generated.generate_parity, "logic", ("bits",)),
    "symmetry": BuiltInDataset(generated.generate_symmetry, "logic", ()),
    "encoder": BuiltInDataset(generated.generate_encoder, "logic", ()),
    "iris": _define_bundled_dataset("iris"),
    "wine": _define_bundled_dataset("wine"),
    "breast_cancer": _define_bundled_dataset("breast_cancer"),
}
