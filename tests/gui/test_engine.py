import subprocess
import sys
import time

import numpy as np
import PIL.Image
import pytest
from segmenter_gui.client import Engine, Lane
from segmenter_gui.engine import segmenting, sources
from segmenter_gui.engine.painting import rasterize
from segmenter_gui.engine.pictures import Picture
from segmenter_gui.state.strokes import Stroke

import segmenter
from segmenter.segmentation.options import SegmentOptions


@pytest.fixture
def finish(qtbot):
    """Waits for a lane, and gives its results and its failures."""

    def finish(lane):
        results, failures = [], []
        lane.result.connect(results.append)
        lane.failed.connect(failures.append)
        qtbot.waitUntil(lambda: not lane.busy, timeout=180_000)
        return results, failures

    return finish


def test_only_the_newest_request_is_answered(engine, stripes, finish):
    lane = Lane(engine, "Working")
    lane.submit(sources.open_file, stripes)
    [image], _ = finish(lane)
    assert np.array_equal(image.values, segmenter.read_image(stripes).pixels)
    for k in (5, 4, 3, 2):
        lane.submit(
            segmenting.segment, image.source, SegmentOptions(method="kmeans", k=k), (), False
        )
    results, failures = finish(lane)
    assert ([len(result.classes) for result in results], failures) == ([2], [])


def test_nothing_is_heard_of_a_dropped_job(engine, stripes, qtbot):
    lane = Lane(engine, "Working")
    with qtbot.assertNotEmitted(lane.result), qtbot.waitSignal(lane.stopped, timeout=60_000):
        lane.submit(sources.open_file, stripes)
        lane.drop()
        assert not lane.busy


def test_a_killed_engine_is_reported_and_replaced(qapp, stripes, finish):
    engine = Engine()
    lane = Lane(engine, "Working")
    lane.submit(sources.open_file, stripes)
    engine.process.kill()
    _, [failure] = finish(lane)
    assert "stopped without warning" in failure
    lane.submit(sources.open_file, stripes)
    [image], _ = finish(lane)
    assert image.size == (90, 60)
    engine.close()
    assert engine.process.returncode is not None


def test_cancel_ends_even_a_job_that_never_looks_up(qtbot):
    engine = Engine()
    lane = Lane(engine, "Working")
    with qtbot.waitSignal(lane.result, timeout=60_000):
        lane.submit(map, time.sleep, [0, 600])
    with qtbot.assertNotEmitted(lane.failed), qtbot.waitSignal(lane.stopped, timeout=60_000):
        lane.cancel()
    engine.close()


def test_the_real_entry_point_opens_a_file_and_never_imports_numba(stripes, tmp_path):
    script = """if True:
        import sys
        from PyQt6.QtCore import QSettings
        from segmenter import cli
        from segmenter_gui import app

        def make_window(*arguments, make=app.make_window):
            window = make(*arguments)
            window.segment.inspecting.result.connect(window.close)
            window.session.failed.connect(window.close)
            shown.append(window)
            return window

        shown, app.make_window = [], make_window
        app.QSettings = lambda *names: QSettings(sys.argv[2], QSettings.Format.IniFormat)
        status = cli.main(["gui", sys.argv[1]])
        print(status, shown[0].segment.result.method, "numba" in sys.modules)
    """
    command = [sys.executable, "-c", script, stripes, tmp_path / "preferences.ini"]
    assert subprocess.check_output(command, text=True, timeout=300).split() == [
        "0",
        "regions",
        "False",
    ]


def test_strokes_cover_the_pixels_under_them_and_erase_in_order():
    line, rubber = Stroke(2, 2.5, ((5.5, 10.5), (30.5, 10.5))), Stroke(0, 4, ((18.5, 10.5),))
    marks = rasterize([line, rubber], 40, 20)
    assert np.flatnonzero(marks[:, 10]).tolist() == [8, 9, 10, 11, 12]
    assert (marks[10, 6], marks[10, 18], marks[10, 36]) == (2, 0, 0)


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_smaller_copies_made_in_strips_are_those_of_the_whole_picture(channels):
    pixels = np.random.default_rng(0).integers(0, 256, (301, 1031, *channels), np.uint8)
    _, half, quarter = Picture.of(pixels).levels
    assert np.array_equal(half, PIL.Image.fromarray(pixels).reduce(2))
    assert np.array_equal(quarter, PIL.Image.fromarray(half).reduce(2))
