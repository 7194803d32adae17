import base64
import io
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from segmenter.batch import Record, Run, RunOptions, job_type
from segmenter.batch.report import write_report
from segmenter.segmentation.options import SegmentOptions

NAME = "</script><b>x&amp;.png"


def data_of(path):
    page = Path(path).read_text("utf-8")
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def shares(name, stain):
    rows = [
        {
            "class": 1,
            "name": "<i>stain",
            "colour": "#aa5500",
            "pixels": stain,
            "mean_colour": "#845",
        },
        {"class": 2, "name": "rest", "colour": "#eeeeee", "pixels": 1000 - stain},
    ]
    return Record(input=name, name=name, status="done", rows=rows, figures={"width": 100 + stain})


@pytest.fixture
def page():
    """A report on 10,000 images, of which one is unusual, and a failure."""
    stains = np.random.default_rng(0).integers(280, 320, 9999).tolist()
    records = [shares(NAME, 900), *(shares(f"{n}.png", stain) for n, stain in enumerate(stains))]
    records.append(Record(input="in/<u>bad", name="<u>bad", status="failed", error="it is <empty>"))
    write_report(Path("r.html"), job_type("segment")(SegmentOptions(shared=True)), records, ".")
    return Path("r.html")


def test_a_report_flags_the_unusual_and_needs_no_network(page):
    flagged = {row["name"]: row["flags"] for row in data_of(page)["rows"] if row["flags"]}
    assert list(flagged) == [NAME]
    assert flagged[NAME][0].startswith("<i>stain 90.0%; the median is ")
    assert re.search("looks like.*background: #845", page.read_text("utf-8"))
    assert not re.search("https?:|<b>x|<i>stain|<u>", page.read_text("utf-8"))


def test_a_browser_shows_one_page_of_rows_sorts_them_and_keeps_names_as_text(page, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    sort_by_stain_twice = (
        '<script>for (const _ of "12") document.querySelectorAll("#images th")[2].click()</script>'
    )
    page.write_text(page.read_text("utf-8") + sort_by_stain_twice, "utf-8")
    flags = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    shown = subprocess.run(
        [browser, *flags, page.absolute().as_uri()], capture_output=True, timeout=120, check=True
    ).stdout.decode()
    failure, *names = re.findall('<td class="name"><b>(.*?)</b>', shown)
    assert failure == "&lt;u&gt;bad"
    assert len(names) == 100
    assert names[0] == "&lt;/script&gt;&lt;b&gt;x&amp;amp;.png"
    assert "1 to 100 of 10,000" in shown
    assert 'aria-sort="descending"' in shown


def test_a_later_report_pictures_finished_work_and_is_then_kept_up_to_date(toy):
    class Negative(toy.ToyJob):
        def process(self, task):
            PIL.Image.fromarray(255 - self.read(task).pixels).save(task.output(".png"))
            return toy.Result("inverted")

    def run(**settings):
        return Run(Negative(toy.ToyOptions()), ["in"], RunOptions(**settings)).execute()

    Path("in").mkdir()
    PIL.Image.new("RGB", (40, 30), (255, 0, 0)).save("in/red.png")
    assert run().reports == []
    summary = run(report=True)
    assert (summary.done, summary.up_to_date) == (0, 1)
    (row,) = data_of(summary.reports[0])["rows"]
    thumbnail = PIL.Image.open(io.BytesIO(base64.b64decode(row["picture"].partition(",")[2])))
    halves = [thumbnail.getpixel((x, 90)) for x in (120, 360)]
    assert np.allclose(halves, [(255, 0, 0), (0, 255, 255)], atol=3)

    PIL.Image.new("L", (4, 3)).save("in/black.png")
    assert len(data_of(run().reports[0])["rows"]) == 2
