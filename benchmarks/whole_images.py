"""Whole images through `segmenter.segment`: time, memory and saved models.

    python -m benchmarks.whole_images DATA [--only time|large|memory|model] [--methods a,b]

scikit-image's SLIC on 24 megapixels takes a quarter of a minute, so it runs once.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import segmenter
from segmenter.segmentation.registry import method_names

from .harness import argument_parser, best_time, large_photo, print_table, run_process

KODAK = ("kodim01", "kodim08", "kodim15", "kodim23")

# One process runs every case, so its peak is the greatest of theirs.
_IN_MEMORY = """
import json, sys, numpy, segmenter
pixels = numpy.load(sys.argv[1])
for settings in json.loads(sys.argv[2]):
    segmenter.segment(pixels, **settings).labels
"""


def labels_of(pixels: np.ndarray, **settings: object) -> np.ndarray:
    return segmenter.segment(pixels, **settings).labels


def read_kodak(data: Path) -> list[np.ndarray]:
    return [np.array(Image.open(data / "kodak" / f"{name}.png")) for name in KODAK]


def times(title: str, photos: list[np.ndarray], methods: list[str], repeats: int) -> None:
    from skimage.segmentation import slic

    def mean_time(function, **settings) -> float:
        function(photos[0][:450, :450], **settings)  # loads the kernels
        runs = (best_time(partial(function, photo, **settings), repeats)[0] for photo in photos)
        return sum(runs) / len(photos)

    peer = mean_time(slic, n_segments=1000)
    print(f"{title}, default options. scikit-image's SLIC alone takes {peer * 1e3:.0f} ms.\n")
    seconds = ((name, mean_time(labels_of, method=name)) for name in methods)
    print_table(["method", "ms", "of SLIC's time"], ((n, s * 1e3, s / peer) for n, s in seconds))


def memory(photo: np.ndarray, methods: list[str]) -> None:
    print(f"Peak memory on 24 megapixels; the bound is {250 + 24 * 24} MB.\n")
    with tempfile.TemporaryDirectory() as folder:
        array, picture = Path(folder, "photo.npy"), Path(folder, "photo.bmp")
        np.save(array, photo)
        Image.fromarray(photo).save(picture)
        every = json.dumps([{"method": name} for name in methods])
        command = [sys.executable, "-m", "segmenter", "segment", picture, "--force", "-q"]
        measuring = ["-m", "kmeans", "--smooth", "2", "--min-size", "50"]
        cases = {
            "every method in turn, in memory": [sys.executable, "-c", _IN_MEMORY, array, every],
            "command line, defaults": command,
            "command line, k-means with clean-up and regions": [
                *command,
                *measuring,
                "--save=labels,overlay,csv,regions,outliers",
            ],
        }
        print_table(["case", "s", "MB"], ((name, *run_process(c)) for name, c in cases.items()))


def models(photos: list[np.ndarray], large: np.ndarray) -> None:
    from skimage.color import rgb2lab
    from sklearn.cluster import KMeans

    model = segmenter.segment(photos[0], method="kmeans", k=5).model()
    centres = model.classifier.predictor.centres / model.scaling.scale + model.scaling.centre

    def row(name: str, images: list[np.ndarray], repeats: int) -> tuple:
        # float32 is the faster of the peer's two precisions.
        start = centres.astype(np.float32)
        peer = KMeans(5, init=start, n_init=1).fit(start)

        def predict(pixels: np.ndarray) -> np.ndarray:
            return peer.predict(rgb2lab(pixels * np.float32(1 / 255)).reshape(-1, 3))

        theirs = [best_time(partial(predict, image), repeats) for image in images]
        ours = [best_time(partial(labels_of, image, model=model), 5) for image in images]
        ids = model.classifier.part_of_label + 1
        same = np.mean(
            [(ids[a] == b.ravel()).mean() for (_, a), (_, b) in zip(theirs, ours, strict=True)]
        )
        peer_ms, our_ms = (1e3 * np.mean([time for time, _ in runs]) for runs in (theirs, ours))
        return name, peer_ms, our_ms, peer_ms / our_ms, f"{same:.3%}"

    print("Applying a five-class colour model, beside rgb2lab and scikit-learn's predict.\n")
    header = ["images", "peer ms", "ours ms", "times as fast", "same labels"]
    print_table(header, [row("Kodak", photos, 5), row("24 megapixels", [large], 1)])


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", help="some of time,large,memory,model")
    parser.add_argument("--methods", default=",".join(method_names()))
    arguments = parser.parse_args()
    data, methods = arguments.data, arguments.methods.split(",")
    parts = {
        "time": lambda: times("Kodak", read_kodak(data), methods, 2),
        "large": lambda: times("24 megapixels", [large_photo(data)], methods, 1),
        "memory": lambda: memory(large_photo(data), methods),
        "model": lambda: models(read_kodak(data), large_photo(data)),
    }
    for name in arguments.only.split(",") if arguments.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
