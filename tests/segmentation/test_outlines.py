import json
from collections import Counter
from itertools import pairwise
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from segmenter.segmentation.cleanup import connected_regions
from segmenter.segmentation.outlines import geojson_outlines, svg_outlines, trace_outlines

CLASSES = [
    SimpleNamespace(id=1, name="<b>x\x01 & y", colour=(255, 0, 16)),
    SimpleNamespace(id=2, name="=1+1", colour=(0, 0, 0)),
]


def traced(labels):
    return trace_outlines(*connected_regions(labels))


def signed_area(ring):
    x, y = np.transpose(ring)
    return (x[:-1] * y[1:] - x[1:] * y[:-1]).sum() / 2


@given(st.integers(1, 14), st.integers(1, 14), st.integers(2, 4), st.integers(0, 999))
def test_outlines_tile_the_image_with_simple_rings_and_shared_borders(height, width, ids, seed):
    labels = np.random.default_rng(seed).integers(1, ids + 1, (height, width), np.uint8)
    sides = Counter()
    for label, polygons in traced(labels).polygons.items():
        assert sum(signed_area(r) for p in polygons for r in p) == (labels == label).sum()
        for outer, *holes in polygons:
            assert signed_area(outer) > 0 and all(signed_area(hole) < 0 for hole in holes)
            for ring in outer, *holes:
                corners = list(map(tuple, ring.tolist()))
                assert corners[0] == corners[-1] and len(set(corners)) == len(corners) - 1
                sides.update(pairwise(corners))
    for (a, b), count in sides.items():
        on_edge = a[0] == b[0] in (0, width) or a[1] == b[1] in (0, height)
        assert count == 1 and (on_edge or (b, a) in sides)


def test_geojson_places_a_region_and_leaves_out_absent_classes():
    labels = np.zeros((4, 6), np.uint8)
    labels[1:3, 2:5] = 2
    (feature,) = json.loads(geojson_outlines(traced(labels), CLASSES))["features"]
    assert feature["properties"]["name"] == "=1+1"
    assert feature["geometry"]["coordinates"] == [[[[5, 1], [5, 3], [2, 3], [2, 1], [5, 1]]]]


def test_a_name_stays_text_in_svg():
    first = ElementTree.fromstring(svg_outlines(traced(np.ones((2, 3), np.uint8)), CLASSES))[0]
    assert first[0].text == "<b>x & y"
    assert (first.get("fill"), first.get("d")) == ("#ff0010", "M3 0 3 2 0 2 0 0Z")
