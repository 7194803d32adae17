import numpy as np

from segmenter import quantize
from segmenter.metrics import ciede2000
from segmenter.palette import QuantizeOptions, sharing


def test_a_small_sample_of_many_images_serves_them_as_well_as_all_their_pixels(photo):
    options, tiles = QuantizeOptions(colors=16), np.array_split(photo, 40)
    samples = [sharing.sample(tile, 5000, options) for tile in tiles]
    assert max(len(sample.colours) for sample in samples) <= 80
    palette, shares = sharing.shared_palette(samples, options)
    shared = ciede2000(photo, quantize(photo, palette=palette, dither=0).pixels)
    assert shared < 1.08 * ciede2000(photo, quantize(photo, colors=16, dither=0).pixels)
    assert np.isclose(shares.sum(), 1)


def test_graphics_that_share_few_colours_keep_every_one():
    images = np.zeros((2, 800, 800), np.uint8)
    images[0, 1, 1], images[1, 2, 5] = 1, 200
    options = QuantizeOptions()
    palette, _ = sharing.shared_palette([sharing.sample(i, 2, options) for i in images], options)
    assert palette[:, 0].tolist() == [0, 1, 200]
