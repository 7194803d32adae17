import numpy as np

import segmenter


def test_a_stroke_on_each_side_cuts_out_the_object_as_the_command_does(user, stripes, tmp_path):
    user.go_to("cut")
    user.open(stripes)
    tab = user.window.cut_out
    user.paint((60, 10), (60, 50))
    assert not user.window.export_button.isEnabled()
    user.click(tab.tools.switcher.buttons["background"])
    user.paint((10, 10), (30, 50))
    user.paint((83, 10), (83, 50))
    user.answer("file_to_save", tmp_path / "app.png")
    user.click(user.window.export_button)
    user.run_copied_command("-o", tmp_path / "cli.png")
    assert (tmp_path / "app.png").read_bytes() == (tmp_path / "cli.png").read_bytes()
    cut = segmenter.read_image(tmp_path / "app.png")
    assert np.array_equal(cut.pixels, tab.result.picture.levels[0])
    assert (cut.alpha[:, 46:74] == 255).all()
    assert not cut.alpha[:, :44].any()
    user.click(tab.tools.clear_button)
    assert tab.result is None
