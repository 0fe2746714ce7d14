from backprop_playground import Run
from backprop_playground.probes import landscape
from backprop_playground.probes.views import get_views

DRAWER_VIEW_NAMES = (
    "gradients",
    "hidden_space",
    "landscape",
    "bayes",
    "metrics",
    "mistakes",
    "hint",
)


def create_trained_run(spec, epochs):
    run = Run(spec)
    run.train(epochs)
    return run


def compute_view(run, name, **params):
    if name == "landscape":
        return landscape.compute_landscape(run, landscape.Params(**params))
    definition = get_views()[name]
    return definition.compute_view(run, definition.params(**params))
