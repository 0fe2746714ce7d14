"""Hidden layers for the 8 x 8 digits that together cover every feature map option."""


def make_conv(filters, size, stride=1, padding=0, **options):
    window = {"size": size, "stride": stride, "padding": padding}
    return {"type": "conv", "filters": filters, **window, **options}


def make_pool(kind, size, stride, padding=0, **options):
    window = {"size": size, "stride": stride, "padding": padding}
    return {"type": "pool", "kind": kind, **window, **options}


def make_digits_spec(*hidden, **training):
    return {"data": {"name": "digits"}, "network": {"hidden": list(hidden)}, "training": training}


IMAGE_LAYER_CASES = {
    "convolution": [
        make_conv(3, 3),
        make_conv(2, 2, activation="tanh"),
        {"units": 5, "type": "dense"},
    ],
    "stride and padding": [make_conv(2, 3, 2, 2), make_conv(3, 3, 2, 1, activation="gelu")],
    "strides that skip pixels": [make_conv(2, 1, 1, 1), make_conv(3, 2, 3), make_conv(2, 1, 2)],
    "a filter as large as its maps": [make_conv(2, 3), make_conv(4, 6), make_conv(3, 1)],
    "max pooling": [make_conv(3, 2), make_pool("max", 2, 2), make_pool("max", 1, 1)],
    "overlapping max pooling": [
        make_conv(3, 3, 1, 1, activation="tanh"),
        make_pool("max", 3, 2, 1),
    ],
    "average pooling": [
        make_conv(3, 3, 1, 1),
        make_pool("average", 3, 2, 1),
        make_pool("average", 2, 2),
    ],
    "pooling the pixels": [make_pool("max", 3, 1), make_pool("average", 2, 1), make_conv(2, 3)],
    "batch normalization": [make_conv(3, 3, batch_norm=True), make_conv(2, 3, 2, batch_norm=True)],
    "shortcuts": [
        make_conv(1, 3, 1, 1, shortcut=1),
        make_conv(2, 3, 1, 1),
        make_pool("average", 2, 2),
        make_conv(3, 3, 1, 1, batch_norm=True),
        make_conv(2, 3, 1, 1, batch_norm=True, shortcut=2),
        make_conv(2, 1, shortcut=3),
    ],
}
