import numpy as np
import pytest

from segmenter.codec import CompressOptions, encode, rate_distortion, report
from segmenter.codec.report import report_page
from segmenter.image import Image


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


def test_a_profile_counts_against_no_format(photo, monkeypatch):
    stars, options = [], CompressOptions(bpp=2)
    monkeypatch.setattr(report, "rate_distortion", lambda *_: {})
    monkeypatch.setattr(report, "_chart", lambda _, *star: stars.append(star))
    for profile in None, np.random.default_rng(0).bytes(500):
        report_page(encode(Image(photo[:64, :64], icc_profile=profile), options), options, "")
    assert stars[0] == stars[1]
