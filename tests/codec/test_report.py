import numpy as np
import pytest

from segmenter.codec import CompressOptions, encode, rate_distortion
from segmenter.codec.report import report_page


def test_every_curve_rises_and_ours_lies_above_jpeg(photo):
    curves = rate_distortion(photo[:96, :96], CompressOptions())
    assert list(curves) == ["svq", "JPEG", "WebP", "AVIF"]
    assert all(np.diff(curve, axis=0).min() > 0 for curve in curves.values())
    bpp, decibels = curves["JPEG"][3]
    assert np.interp(bpp, *np.transpose(curves["svq"])) > decibels + 1


@pytest.mark.parametrize("settings", [{"size": 600}, {"mode": "palette"}])
def test_the_page_has_a_chart_and_crops_and_keeps_names_as_text(soft_disc, settings):
    options = CompressOptions(**settings)
    page = report_page(encode(soft_disc, options), options, "<b>x.png").decode()
    assert page.count('src="data:image/png') == 6
    assert "&lt;b&gt;x.png" in page and "<b>x" not in page
