import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import spanwatch as sw
from spanwatch import report
from spanwatch.records.source import Note

pytestmark = pytest.mark.filterwarnings("error")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "srcset", "href")]

    def handle_data(self, data):
        self.text += data


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_a_page_goes_from_verdict_to_the_paper_and_needs_nothing_else(detection):
    page = Page(report.page(detection, settings={"Logger": "CR1000"}))
    assert in_order(
        page.text,
        *(detection.summary, "Confirmed change from", "±", "Measured and expected"),
        *("Irreversible part", "Data quality", "CR1000", "Dendrogram", "Made with spanwatch"),
    )
    assert page.links
    assert all(link.startswith("data:image/png") for link in page.links)
    assert not {"script", "link"} & set(page.tags)


def test_a_survey_page_shows_sites_shapes_and_fingerprints(location):
    text = Page(report.page(location)).text
    assert in_order(
        text, location.summary, "Stiffness lost", "Sites", "Mode shapes", "Fingerprints"
    )


def test_users_text_stays_text(record):
    name = '"><script>alert(1)</script>{{ 7*7 }}'
    result = sw.detect(record.values[:, :1], times=record.times, names=[name])
    result = replace(result, notes=(Note("gap", name),), clusters=None)
    page = Page(report.page(result, title=name, settings={name: name}))
    assert "script" not in page.tags
    assert page.text.count(name) >= 6


@pytest.mark.parametrize("values", [[[1.0, 2.0]], np.ones((50, 2)), np.arange(9.0)[:, None] ** 2])
def test_an_inconclusive_record_still_gets_its_page_and_picture(values):
    result = sw.detect(values)
    assert "not a clean bill of health" in report.page(result)
    report.picture(result, sw.replay(values)).draw_without_rendering()


@pytest.mark.compiled
def test_ten_years_of_sixty_sensors_fit_in_three_megabytes():
    times = np.arange("2010-01-01", "2020-01-01", 12, dtype="datetime64[h]")
    values = np.random.default_rng(0).normal(size=(len(times), 60))
    result = sw.detect(values, times=times)
    replay = sw.replay(values[:400, :5], times=times[:400])
    assert len(report.page(result, replay).encode()) < 3e6


def test_other_results_are_refused(record):
    with pytest.raises(sw.InputError, match="got Record"):
        report.page(record)


def test_drawing_leaves_matplotlib_as_it_was():
    code = """
import sys, matplotlib, numpy, spanwatch as sw
before = list(dict.items(matplotlib.rcParams))
x = numpy.linspace(1, 9, 9)
survey = sw.Survey(x, [2.0], numpy.sin(x * numpy.pi / 10))
sw.report.page(sw.locate(survey, survey))
assert before == list(dict.items(matplotlib.rcParams)) and "matplotlib.pyplot" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
