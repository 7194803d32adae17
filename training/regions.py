"""Refit the linkage of the `regions` method, from the BSDS500 training images alone.

    python -m training.regions DATA [--deep] [--hold-out]

It needs torch, from the `deep` extra. The first network learns from the borders of superpixels.
The second learns from the borders that merging meets: first under a simple rule, then under its
own first fit. Each border's target is the share of people who put its two sides apart.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks.bsds import Photo, photos
from benchmarks.harness import argument_parser, print_table
from segmenter.cluster.means import sum_rows
from segmenter.features import linkage
from segmenter.features.deep import patch_features, pool_patches
from segmenter.features.evidence import Evidence, gather_evidence
from segmenter.features.network import Network
from segmenter.features.region_graph import RegionGraph, angle_gaps
from segmenter.files import atomic_write
from segmenter.image import from_srgb
from segmenter.metrics.agreement import Agreement, Overlaps, pooled_scores

# Chosen on a held-out third of the training images.
HIDDEN = (32, 16)
BATCH = 512
LEARNING_RATE, WEIGHT_DECAY = 6e-3, 0.05
SCALES = (0.35, 0.7, 0.85, 1.15)
SIZE_POWER, SURE_WEIGHT = 0.75, 0.08
"""A border weighs as its sides' harmonic size to this power; lighter ones are sampled."""

Examples = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Terms, targets and weights."""


@dataclass(frozen=True, eq=False)
class View:
    """One version of a photo, measured."""

    evidence: Evidence
    deep: np.ndarray | None
    overlaps: np.ndarray
    """Each superpixel's pixels in each segment of each truth."""
    bounds: np.ndarray
    """The column at which each truth starts."""

    def apart(self, overlaps: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        return angle_gaps(overlaps, self.bounds, pairs).mean(axis=1)


def make_view(
    photo: Photo, patches: np.ndarray | None, scale: float, mirror: bool, grey: bool
) -> View:
    size = [round(side * scale) for side in photo.pixels.shape[1::-1]]
    order = np.s_[:, :: -1 if mirror else 1]
    rgb = np.asarray(Image.fromarray(photo.pixels).resize(size, Image.Resampling.LANCZOS))[order]
    evidence = gather_evidence(from_srgb(rgb, "lab")[..., : 1 if grey else 3])
    tables = []
    for truth in photo.truths:
        segments = np.asarray(Image.fromarray(truth).resize(size, Image.Resampling.NEAREST))[order]
        cells = Overlaps.of(segments, evidence.labels)
        tables.append(np.zeros((len(evidence.sizes), cells.classes.max() + 1), np.float32))
        tables[-1][cells.clusters, cells.classes] = cells.counts
    deep = None if patches is None else pool_patches(patches[order], evidence.labels)
    return View(evidence, deep, np.hstack(tables), np.cumsum([0] + [t.shape[1] for t in tables]))


def versions(index: int) -> Iterator[tuple[float, bool, bool]]:
    """The scale, mirroring and greyness of each view of a photo."""
    yield 1, False, False
    yield SCALES[index % len(SCALES)], True, index % 5 == 0
    if index % 2:
        yield 1, True, True


def patches_of(photo: Photo, cache: Path | None) -> np.ndarray:
    if cache is None:
        return patch_features(photo.pixels)
    path = cache / f"{photo.name}.npy"
    if not path.exists():
        with atomic_write(path) as file:
            np.save(file, patch_features(photo.pixels).astype(np.float16))
    return np.load(path).astype(np.float32)


def border_examples(view: View) -> Examples:
    """Every other border of the superpixels: neighbours are too alike to teach more."""
    evidence = view.evidence
    terms = linkage.local_terms(evidence, view.deep)[::2].copy()
    return terms, view.apart(view.overlaps, evidence.pairs)[::2], np.sqrt(evidence.lengths[::2])


def first_graph(view: View, borders: Network) -> RegionGraph:
    odds = borders(linkage.local_terms(view.evidence, view.deep))
    return linkage.first_graph(view.evidence, odds, view.deep)


def merging_examples(
    view: View, borders: Network, regions: Network | None, random: np.random.Generator
) -> Examples:
    """The borders met in merging under `regions`, or else by their mean strength and size."""
    overlaps, met = view.overlaps, []

    def judge(graph: RegionGraph) -> np.ndarray:
        terms = graph.terms()
        harmonic_size = 1 / (graph.sizes.sum() / graph.sizes[graph.pairs]).sum(axis=1)
        weights = harmonic_size**SIZE_POWER / SURE_WEIGHT
        kept = random.random(len(weights)) < weights
        met.append((terms[kept], view.apart(overlaps, graph.pairs[kept]), weights[kept].clip(1)))
        if regions is None:
            return np.log(graph.strengths + 1e-3) + 0.3 * np.log(harmonic_size)
        return regions(terms)

    for step in linkage.rounds(first_graph(view, borders), judge):
        overlaps = sum_rows(overlaps, step.into, len(step.result.sizes))
    return together(met)


def together(parts: Iterable[Examples]) -> Examples:
    terms, targets, weights = (
        np.concatenate(c, dtype=np.float32) for c in zip(*parts, strict=True)
    )
    return terms, targets, weights


def fit_network(examples: Examples, steps: int, noise: float) -> Network:
    """Minimize cross-entropy. `noise` on the standardized terms keeps it from learning photos."""
    terms, targets, weights = examples
    some = terms[:: len(terms) // 50_000 + 1]
    limits = np.quantile(some, (0.0005, 0.9995), axis=0).astype(np.float32)
    centre, spread = some.mean(axis=0), some.std(axis=0) + 1e-3
    columns = (terms.clip(*limits) - centre) / spread, targets, weights / weights.mean()
    inputs, truths, importances = map(torch.from_numpy, columns)

    torch.manual_seed(0)
    layers = [torch.nn.Linear(*sizes) for sizes in pairwise((terms.shape[1], *HIDDEN, 1))]
    model = torch.nn.Sequential(*[m for layer in layers for m in (torch.nn.ReLU(), layer)][1:])
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 30, 1 - step / steps)
        batch = torch.randint(len(inputs), (BATCH,))
        odds = model(inputs[batch] + noise * torch.randn(BATCH, inputs.shape[1]))[:, 0]
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            odds, truths[batch], importances[batch]
        ).backward()
        optimizer.step()

    arrays = [torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in layers]
    arrays[0][:-1] /= spread[:, None]
    arrays[0][-1] -= centre @ arrays[0][:-1]
    return Network(limits, tuple(arrays))


def fit_linkage(views: Sequence[View]) -> tuple[Network, Network]:
    borders = fit_network(together(map(border_examples, views)), steps=6000, noise=0.1)
    random, regions, met = np.random.default_rng(0), None, []
    for some, steps in ((views[::2], 2000), (views, 5000)):
        met += [merging_examples(view, borders, regions, random) for view in some]
        regions = fit_network(together(met), steps, noise=0.2)
    return borders, regions


def print_scores(views: Sequence[View], borders: Network, regions: Network) -> None:
    """The scores of cuts at several log-odds, from which the default cut is chosen."""
    trees = [linkage.grow_tree(first_graph(view, borders), regions) for view in views]

    def agreement(view: View, labels: np.ndarray) -> Agreement:
        overlaps = sum_rows(view.overlaps, labels, labels.max() + 1).astype(float)
        tables = [table.T for table in np.split(overlaps, view.bounds[1:-1], axis=1)]
        return Agreement.from_overlaps([Overlaps(*t.nonzero(), t[t > 0]) for t in tables])

    def row(odds: float) -> list[float]:
        cuts = [tree.cut_at(linkage.chance(odds)) for tree in trees]
        scores = pooled_scores(list(map(agreement, views, cuts)))
        return [odds, float(np.mean([cut.max() + 1 for cut in cuts])), *[*scores.values()][:3]]

    print_table(["log-odds", "regions", "covering", "PRI", "VI"], map(row, np.arange(-4, 5) / 4))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--deep", action="store_true", help="fit the linkage for deep features")
    parser.add_argument("--cache", type=Path, help="a folder that keeps deep features between runs")
    parser.add_argument(
        "--hold-out", action="store_true", help="score on a third of the images; save nothing"
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    views, held_out = [], []
    for index, photo in enumerate(photos(arguments.data, "train")):
        patches = patches_of(photo, arguments.cache) if arguments.deep else None
        if arguments.hold_out and index % 3 == 0:
            held_out.append(make_view(photo, patches, 1, mirror=False, grey=False))
        else:
            views += [make_view(photo, patches, *version) for version in versions(index)]
    borders, regions = fit_linkage(views)
    if arguments.hold_out:
        print_scores(held_out, borders, regions)
        return
    prefix = "deep_" if arguments.deep else ""
    with np.load(linkage.WEIGHTS) as stored:
        arrays = dict(stored)
    arrays |= borders.to_arrays(f"{prefix}borders") | regions.to_arrays(f"{prefix}regions")
    with atomic_write(linkage.WEIGHTS) as file:
        np.savez(file, **arrays)


if __name__ == "__main__":
    main()
