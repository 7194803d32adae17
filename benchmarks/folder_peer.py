"""What a careful user would write for `segment -m kmeans -k 5` over a folder, on two processes.

Usage: python folder_peer.py STEP INPUT OUTPUT, to fit on every STEP-th pixel.
"""

import csv
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.color import rgb2lab
from skimage.segmentation import find_boundaries
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

CLASSES = 5
TINTS = np.array([(230, 25, 75), (60, 180, 75), (0, 130, 200), (245, 130, 48), (145, 30, 180)])


def segment(path: Path, step: int, output: Path) -> list[tuple]:
    image = Image.open(path).convert("RGB")
    pixels = np.asarray(image)
    points = rgb2lab(pixels.astype(np.float32) / 255).reshape(-1, 3)
    with threadpool_limits(1):
        model = KMeans(CLASSES, n_init=1, random_state=0).fit(points[::step])
        flat = model.labels_ if step == 1 else model.predict(points)
    labels = flat.astype(np.uint8).reshape(pixels.shape[:2])
    counts = np.bincount(flat, minlength=CLASSES)
    sums = [np.bincount(flat, pixels[..., channel].ravel(), CLASSES) for channel in range(3)]
    means = np.rint(np.transpose(sums) / counts[:, None])

    mean, tinted = Image.fromarray(labels), Image.fromarray(labels)
    mean.putpalette(means.astype(np.uint8).tobytes())
    tinted.putpalette(TINTS.astype(np.uint8).tobytes())
    overlay = Image.blend(image, tinted.convert("RGB"), 0.35)
    overlay.paste((255, 255, 255), Image.fromarray(find_boundaries(labels)))
    pictures = {"labels": Image.fromarray(labels + 1), "mean": mean, "overlay": overlay}
    for word, picture in pictures.items():
        picture.save(output / f"{path.stem}.{word}.png", compress_level=1)  # Pillow's quickest
    return [(path.name, n + 1, counts[n], counts[n] / flat.size, *means[n]) for n in range(CLASSES)]


if __name__ == "__main__":
    step, folder, output = int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3])
    with ProcessPoolExecutor(2) as pool, (output / "results.csv").open("w", newline="") as file:
        for rows in pool.map(partial(segment, step=step, output=output), folder.rglob("*.png")):
            csv.writer(file).writerows(rows)
