import numpy as np
import pytest
from skimage import color, data
from sklearn import datasets


def image_points(count):
    """The Lab colour and position of random pixels, jittered so that no two distances tie."""
    random = np.random.default_rng(0)
    photo = data.chelsea()
    places = random.integers(0, photo.shape[:2], (count, 2))
    points = np.column_stack([color.rgb2lab(photo[tuple(places.T)]), places / 10])
    return points + random.normal(0, 0.01, points.shape)


@pytest.fixture(scope="session", params=["moons", "circles", "blobs", "image"])
def point_set(request):
    """300 points of each kind on which the methods must agree with their peers."""
    return {
        "moons": lambda: datasets.make_moons(300, noise=0.06, random_state=0)[0],
        "circles": lambda: datasets.make_circles(300, noise=0.05, factor=0.5, random_state=0)[0],
        "blobs": lambda: datasets.make_blobs(300, n_features=3, centers=4, random_state=0)[0],
        "image": lambda: image_points(300),
    }[request.param]()


@pytest.fixture(scope="session")
def same_partition():
    """Whether two labellings group the points alike, whatever their numbers."""
    return lambda a, b: len(set(a)) == len(set(b)) == len(set(zip(a, b, strict=True)))
