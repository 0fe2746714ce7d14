"""Random mutation of JSON documents, for property tests."""

from hypothesis import strategies as st

EDGE_CASE_VALUES = st.sampled_from(
    [None, True, -1, 0, 1, 2, 0.5, 10**11, 10**40, 1e308, "", "<b>", [], [[]], [0, 1], {}, {"a": 1}]
)


def mutate_document(draw, document):
    """Replace or delete one value of `document` in place, at any depth."""
    node = document
    while True:
        key = draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and draw(st.integers(0, 7))):
            break
        node = node[key]
    if draw(st.integers(0, 7)):
        node[key] = draw(EDGE_CASE_VALUES)
    else:
        del node[key]
