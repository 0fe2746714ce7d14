from backprop_playground.experiments.schema import apply_overrides
from backprop_playground.schema.spec import Spec


def test_varying_the_data_set_keeps_the_other_data_fields():
    data = {"name": "circle", "noise": 0.3, "samples": 80, "test_fraction": 0.2, "seed": 7}
    spec = Spec.model_validate({"data": data})
    for name in ("circle", "moons"):
        actual = apply_overrides(spec, {"data.name": name}).data.model_dump()
        assert actual == spec.data.model_dump() | {"name": name}
