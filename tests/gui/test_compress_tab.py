from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

import segmenter
from segmenter.batch.units import format_bytes
from segmenter.image import PixelSize


@pytest.fixture
def tab(user, stripes):
    user.go_to("compress")
    user.open(stripes)
    return user.window.compress


def export_both(user, tmp_path, suffix):
    """The file that Export writes, having checked that the copied command writes the same."""
    ours, theirs = tmp_path / f"app{suffix}", tmp_path / f"cli{suffix}"
    user.answer("file_to_save", ours)
    user.click(user.window.export_button)
    user.run_copied_command("-o", theirs)
    assert ours.read_bytes() == theirs.read_bytes()
    return ours


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
def test_a_palette_image_is_shown_as_its_file_decodes(user, tab, stripes, tmp_path, format):
    user.click(tab.formats.buttons[format])
    user.type(tab.forms["quantize"].controls["colors"].field, "6")
    path = export_both(user, tmp_path, f".{format}")
    assert np.array_equal(tab.result.picture.levels[0], segmenter.read_image(path).pixels)
    assert tab.costs.bytes.text() == format_bytes(path.stat().st_size)
    assert (
        tab.costs.figures["psnr"].value.text() == f"{segmenter.metrics.psnr(stripes, path):.1f} dB"
    )
    assert len(tab.codebook.tiles) == 6


@pytest.mark.parametrize("mode", ["subband", "blocks", "palette"])
def test_each_svq_mode_is_shown_as_its_file_decodes(user, tab, tmp_path, mode):
    user.click(tab.formats.buttons["svq"])
    user.pick(tab.forms["compress"].controls["mode"].box, mode)
    path = export_both(user, tmp_path, ".svq")
    assert np.array_equal(tab.result.picture.levels[0], segmenter.decompress(path))
    assert tab.detail.text().startswith(f"{mode} mode")
    assert tab.codebook.isVisible() == (mode != "subband")


def test_the_figures_for_a_jpeg_are_those_of_the_exported_file(user, tab, stripes, tmp_path):
    PIL.Image.open(stripes).resize((360, 240), 0).save(tmp_path / "rough.jpg", quality=8)
    user.open(tmp_path / "rough.jpg")
    user.click(tab.formats.buttons["svq"])
    assert tab.result.figures["bytes"] == export_both(user, tmp_path, ".svq").stat().st_size


def test_a_long_list_of_colours_can_be_typed_as_the_palette(user, tab):
    user.click(tab.forms["quantize"].more_button)
    colours = ",".join(f"{level:02x}80a0" for level in range(40))
    user.type(tab.forms["quantize"].controls["palette"].field, colours)
    assert user.document.quantize.palette == colours


def test_a_target_size_is_met_or_explained(user, tab):
    user.click(tab.formats.buttons["svq"])
    field = tab.forms["compress"].controls["size"].field
    user.type(field, "1.5 kB")
    assert 1300 < tab.result.figures["bytes"] <= 1500
    user.type(field, "3")
    assert tab.result is None
    assert tab.viewer.notice.isVisible()
    assert not user.window.export_button.isEnabled()


def test_the_error_map_is_the_colour_difference(user, tab):
    user.click(tab.views.buttons["error"])
    errors = segmenter.metrics.ciede2000_map(tab.image.values, tab.result.picture.levels[0])
    shown = tab.heat_map.picture.levels[0] * (tab.heat_map.high / 255)
    assert shown == pytest.approx(errors.clip(max=tab.heat_map.high), abs=tab.heat_map.high / 200)


def test_the_chart_sets_the_image_beside_jpeg_and_webp(user, tab):
    user.wait_until(lambda: tab.rates.curves)
    assert {"svq", "JPEG", "WebP"} <= tab.rates.curves.points.keys()
    assert tab.rates.chart.isVisible()


def test_the_palette_is_saved(user, tab, tmp_path):
    user.answer("file_to_save", tmp_path / "colours.gpl")
    user.click(tab.palette_button)
    saved = segmenter.palette.read_palette(str(tmp_path / "colours.gpl"))
    assert np.array_equal(saved[:, :3], tab.codebook.tiles[:, 0, 0])


def test_an_svq_file_opens_as_it_is_and_can_be_segmented(user, stripes, tmp_path):
    (path := tmp_path / "stored.svq").write_bytes(segmenter.compress(stripes, codes=8))
    user.open(path)
    tab = user.window.tab
    assert tab is user.window.compress
    assert tab.costs.bytes.text() == format_bytes(path.stat().st_size)
    assert tab.codebook.tiles.shape == (8, 2, 2, 3)
    decoded = segmenter.read_image(export_both(user, tmp_path, ".png")).pixels
    assert np.array_equal(decoded, segmenter.decompress(path))
    user.go_to("segment")
    user.run_copied_command()
    labels = segmenter.read_image(tmp_path / "stored.labels.png").pixels
    assert np.array_equal(labels, user.window.segment.result.labels)


def test_an_svq_files_pixel_size_reaches_the_exported_areas(user, stripes, tmp_path):
    image = replace(segmenter.read_image(stripes), pixel_size=PixelSize(2, 2, "mm"))
    (path := tmp_path / "scaled.svq").write_bytes(segmenter.compress(image))
    user.open(path)
    user.go_to("segment")
    command = user.window.segment.command()
    assert segmenter.read_image(command.input_file(tmp_path)).pixel_size == image.pixel_size


def test_the_report_is_written_beside_the_svq_file(user, tab, tmp_path):
    user.click(tab.formats.buttons["svq"])
    user.answer("file_to_save", tmp_path / "app.svq")
    user.click(tab.report_button)
    assert "JPEG" in (tmp_path / "app.report.html").read_text(encoding="utf-8")
