import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import hwgen
from hwgen.cli import main
from hwgen.report.confusion import MOST_CLASSES
from hwgen.report.trace import MOST_NEURONS, MOST_TICKS, trace

HOSTILE = (
    '<img src=x onerror="alert(1)">',
    "\" onclick='x' {{ 7 * 7 }} &amp; <!--",
    "$\\frac{$ `include \u202e endmodule | [a](b)",
)


def lamps(lit, count):
    """Images of one row, each with one white pixel."""
    images = np.zeros((len(lit), 1, count, 1), np.uint8)
    images[np.arange(len(lit)), 0, lit] = 255
    return images


@pytest.fixture
def echo(conv, network):
    """Makes a network whose output n fires with its input n, on every tick."""

    def make(count, **changes):
        output = conv("output", np.eye(count).reshape(count, 1, count, 1), 1)
        return replace(network((1, count, 1), output, delta=3), **changes)

    return make


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Runs the command, and gives its values and the page's tree."""
    monkeypatch.chdir(tmp_path)

    def run(net, *options):
        net.save("net.snn")
        assert main(["report", "net.snn", "--json", *options]) == 0
        values = json.loads(capsys.readouterr().out)
        page = (tmp_path / values["report"]).read_text("utf-8")
        # But for its void elements, the page is XML.
        return values, ElementTree.fromstring(re.sub(r"<((?:meta|img) [^>]*)>", r"<\1/>", page))

    return run


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def section(page, name):
    return page.find(f".//section[@id='{name}']")


def rows(table):
    return [[words(cell) for cell in row] for row in table]


def test_the_figures_are_those_of_the_network_and_the_data(echo, report, capsys):
    np.savez("set.npz", x=lamps([1, 0, 1, 2, 2], 3), y=[0, 0, 1, 2, 1])
    stages = {"float_accuracy": 91.5, "quantised_accuracy": 91.25, "accuracy": 90, "images": 400}
    net = echo(3, class_names=("ant", "bee", "cat"), provenance={"conversion": stages})
    values, page = report(net, "--data", "set.npz", "--limit", "4", "--arch", "parallel")
    assert values == {"report": "build/net-jitter/report.html", "accuracy": 75, "fits": True}

    recorded, measured = section(page, "accuracy").iter("table")
    assert [row[2] for row in rows(recorded)] == ["91.50 %", "91.25 %", "90.00 %"]
    assert rows(measured) == [["spiking", "", "75.00 %"]]
    assert "output dense 1x1x3 9 weights, 2 bits" in words(section(page, "pipeline"))

    matrix, mistakes = section(page, "confusion").iter("table")
    assert rows(matrix)[1:] == [
        ["ant 0", "1", "1", "", "50.0 %"],
        ["bee 1", "", "1", "", "100.0 %"],
        ["cat 2", "", "", "1", "100.0 %"],
    ]
    assert rows(mistakes)[1:] == [["ant", "bee", "1 of 2"]]

    raster = section(page, "raster")
    assert "Test image 1, of class ant . The network answers ant after 3 ticks" in words(raster)
    assert [path.get("d") for path in raster.iter("path")] == ["M0 0h.8M1 0h.8M2 0h.8", ""] * 2

    main(["fit", "net.snn", "--arch", "parallel", "--json"])
    fit = json.loads(capsys.readouterr().out)
    spikes, cycles = section(page, "layers").iter("table")
    assert rows(spikes) == [["input", "", "3.0"], ["output", "", "3.0"]]
    assert [row[2] for row in rows(cycles)] == [str(layer["cycles"]) for layer in fit["layers"]]
    assert f"LUTs {fit['luts']:,} of 83,640" in words(section(page, "fit"))


def test_names_stay_text_in_the_page_and_in_the_rtl(echo, report, tmp_path):
    for name, image in zip(HOSTILE, lamps([0, 1, 1], 3), strict=True):
        (folder := tmp_path / "<b>" / name).mkdir(parents=True)
        Image.fromarray(image[..., 0]).save(folder / "a.png")
    net = echo(3, name="</title><script>alert(1)</script>*/ `x\n", class_names=HOSTILE)
    _, page = report(net, "--data", "<b>")
    shown = {element.text for element in page.iter("bdi")}
    assert shown == {*HOSTILE, net.name, "<b>"}
    assert not list(page.iter("script"))
    attributes = [pair for element in page.iter() for pair in element.attrib.items()]
    assert not [name for name, _ in attributes if name.startswith("on") or name == "href"]
    assert [value[:15] for name, value in attributes if name == "src"] == ["data:image/png;"]
    assert not re.search(r"url\(|@import", page.find(".//style").text)

    assert main(["rtl", "net.snn", "-o", "rtl"]) == 0
    files = {path.name: path.read_text("utf-8") for path in (tmp_path / "rtl").iterdir()}
    assert json.loads(files.pop("manifest.json"))["class_names"] == list(HOSTILE)
    classes = files.pop("datasheet.md").split("## Classes")[1]
    assert "alert" in classes and not re.search(r"(?<!\\)[<`\[$]", classes)
    assert not re.search(r"alert\(|onclick|`include|`x", "".join(files.values()))


@pytest.mark.parametrize("provenance", [{}, {"conversion": [1], "validation": {"accuracy": "<b>"}}])
def test_a_report_needs_no_data_and_no_provenance(echo, report, provenance):
    values, page = report(echo(3, provenance=provenance), "--board", "none", "-o", "a/b.html")
    assert values == {"report": "a/b.html", "accuracy": None, "fits": True}
    assert "records no accuracy" in words(section(page, "accuracy"))
    assert "random patches" in words(section(page, "raster"))
    assert section(page, "confusion") is None


@pytest.mark.parametrize("labelled", [True, False])
def test_agreement_is_not_called_accuracy(echo, report, labelled):
    _, page = report(echo(3, provenance={"conversion": {"accuracy": 99, "labelled": labelled}}))
    assert ("agreement with the float model" in words(page)) != labelled


def test_a_network_that_does_not_fit_gets_the_reason(report):
    net = replace(hwgen.load("convpool"), dataset=None)
    values, page = report(net, "--board", "icebreaker", "--share", "0.05")
    assert not values["fits"]
    assert "0.05 of icebreaker has room for" in words(section(page, "fit"))
    recorded = f"float model {net.provenance['validation']['float_accuracy']:.2f} %"
    assert recorded in words(section(page, "accuracy"))


def test_many_classes_are_cut_down_to_the_commonest_mistakes(echo, report):
    lit, labels = [*range(200), 199, 199], [*range(200), 150, 150]
    np.savez("set.npz", x=lamps(lit, 200), y=labels)
    _, page = report(echo(200), "--data", "set.npz", "--board", "icebreaker")
    heading, *matrix = rows(section(page, "confusion").find(".//table"))
    assert len(matrix) == MOST_CLASSES
    assert heading[-3:-1] == ["150", "199"]
    assert matrix[-2][-3:] == ["1", "2", "33.3 %"]


def test_a_raster_is_bounded_and_keeps_signs(echo):
    codes = np.full((1, 1, 100, 1), 127, np.int8)
    codes[0, 0, 50:] = -127
    found = trace(echo(100, max_ticks=MOST_TICKS + 5), codes)
    assert (found.ticks, found.result.ticks) == (MOST_TICKS, MOST_TICKS + 5)
    inputs, outputs = found.panels
    assert (inputs.fired, outputs.fired, inputs.rows) == (100, 50, MOST_NEURONS)
    assert inputs.positive.count("M") == inputs.negative.count("M") == MOST_NEURONS * MOST_TICKS / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--board", "nonesuch"], "unknown board"),
        (["--limit", "5"], "pass one with --data"),
        (["--data", "absent"], "No such file"),
        (["-o", "net.snn"], "one of this command's inputs"),
    ],
)
def test_mistakes_write_nothing(echo, tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    echo(3).save("net.snn")
    assert main(["report", "net.snn", *options]) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["net.snn"]


def test_an_event_networks_latency_is_told_from_the_sensors_time(report):
    net = replace(hwgen.load("nmnist", tick_us=2000), dataset=None)
    _, page = report(net)
    assert "latency in a replay with no pauses" in words(page.find(".//header"))
    assert f"A live sensor takes {2 * net.activity.ticks:.1f} ms" in words(section(page, "fit"))
    assert "image" not in words(page.find("body"))
