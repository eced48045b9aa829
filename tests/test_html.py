"""The HTML report, driven in Chromium and compared with the text report."""

import json

import pytest
from count_model import parser_run
from format_writer import Recording
from harness import need
from known import HOSTILE, with_functions
from served import serving
from test_annotate import save_hot
from viewer_checks import node


def drive(sear, *steps):
    need("chromium")
    result = json.loads(node("page.mjs", sear.folder / "out.html", *steps))
    assert result["problems"] == []
    return result["screens"]


def table(screen):
    return [(row[-2], row[0], row[1], row[2]) for row in screen["functions"]]


def expected(report):
    return [(row["name"], f"{row['self'] / report['total']:.1%}", f"{row['total'] / report['total']:.1%}",
             f"{row['self']:,}") for row in report["rows"]]


def boxes(screen):
    return [(box["row"], box["name"], box["percent"]) for box in screen["boxes"] if box["percent"] > 4]


@pytest.mark.once
def test_zoom_search_inversion_and_ranges(known):
    known.run("export", "-o", "out.html")
    (start, zoomed, below, _, found, _, by_total, copy, dragged, _, thread, _, inverted) = drive(
        known, "box=parse", "key=ArrowDown", "key=/", "type=pe+k|^cop", "key=Escape", "button=Total", "button=copy",
        "drag=0.25,0.75", "key=Escape", "button=second (22)", "key=Escape", "key=i")
    assert table(start) == expected(known.report())
    assert "20.0% lost" in start["text"] and "25 samples were lost" in start["text"]
    assert boxes(start) == [(0, "all", 100), (1, "main", 90), (1, "[cut stack]", 8), (2, "parse", 85), (2, "copy", 5),
                            (2, "copy", 8), (3, "peek", 30), (3, "copy", 15)]
    assert [row[2:4] for row in start["lines"]] == [["40", "app.c:11"], ["30", "app.c:21"], ["2", "app.c:2"]]
    assert boxes(zoomed)[2:] == [(2, "parse", 100), (3, "peek", 35), (3, "copy", 18)]
    assert [row[1:3] for row in zoomed["callees"]] == [["30", "peek"], ["15", "copy"]]
    assert below["status"] == ["peek", "30 samples, 30.0%"]
    assert found["matched"] == "58.0% match" and [row[0] for row in table(found)] == ["peek", "copy"]
    assert {box["name"] for box in found["boxes"] if "match" in box["classes"]} == {"peek", "copy"}
    assert table(by_total) == expected(known.report("--sort", "total"))
    assert [(row[2], int(row[1])) for row in copy["callers"]] == [
        (row["name"], row["total"]) for row in known.report("--callers", "copy")["rows"]]
    first, last = (f"{time}ms" for time in dragged["range"])
    chosen = known.report("--from", first, "--to", last, "--sort", "total")
    assert chosen["total"] == 50 and table(dragged) == expected(chosen)
    assert table(thread) == expected(known.report("--thread", "second", "--sort", "total"))
    assert boxes(inverted)[:4] == [(0, "all", 100), (1, "parse", 40), (1, "peek", 30), (1, "copy", 28)]


@pytest.mark.once
def test_counts_and_their_diff(sear):
    parser_run().save(sear, "a.sear")
    parser_run(work=17).save(sear, "b.sear")
    sear.run("export", "a.sear", "-o", "out.html")
    [screen] = drive(sear)
    assert table(screen) == expected(sear.report("a.sear"))
    assert screen["functions"][0][3:5] == ["4", "640"] and screen["range"] == []
    assert screen["callers"] == [["75.0%", "60", "parse", "3×"], ["25.0%", "20", "main", "1×"]]
    sear.run("diff", "a.sear", "b.sear", "-o", "out.html")
    start, zoomed = drive(sear, "box=parse")
    assert start["functions"][0] == ["+21", "+60.00%", "35", "56", "+21", "parse", "app"]
    assert {box["name"]: box["classes"][1] for box in start["boxes"]} == {
        "all": "more", "main": "more", "parse": "more", "copy": "same"}
    assert zoomed["status"] == ["parse", "110 → 131 instructions, +19.09%"]


@pytest.mark.once
def test_a_file_without_calls_shows_no_totals(sear):
    (sear.folder / "cachegrind.out").write_text("events: Ir\nfn=main\n1 5\nfn=copy\n2 15\n")
    sear.run("export", "cachegrind.out", "-o", "out.html")
    [screen] = drive(sear)
    assert boxes(screen) == [(0, "all", 100), (1, "copy [without calls]", 75), (1, "main [without calls]", 25)]
    assert screen["functions"][0][:2] == ["75.0%", "15"] and " in all" not in screen["text"]


@pytest.mark.once
def test_names_stay_text(sear):
    names = [*HOSTILE, "</script><img src=x onerror=alert(1)>", "<!--<script>"]
    with_functions(sear, dict(zip(names, names)))
    sear.run("export", "-o", "out.html")
    shown = {row[0] for row in table(drive(sear)[0])}
    assert len(shown) == len(names) and shown >= {*names[-2:], "bad\\xff", "x" * 5000}


def test_the_table_is_text_and_sources_need_a_flag(sear):
    save_hot(sear)
    plain = sear.run("export", "-f", "html").stdout
    assert '<td class="name">hot</td>' in plain and "hot.c:6" in plain and "values[count]" not in plain
    assert "values[count]" in sear.run("export", "-f", "html", "--source").stdout
    (sear.folder / "hot.c").write_text("secret\n" * 9)
    text = sear.run("export", "-f", "html", "--source").stdout
    assert "secret" not in text and "changed since" in text


def test_an_empty_recording_says_so(sear):
    Recording().save(sear)
    text = sear.run("export", "-f", "html").stdout
    assert "The recording is empty" in text and "<script" not in text


def test_the_server_has_the_page(known):
    with serving(known, "open", "--viewer", "html", "--port", "0") as served:
        assert f"{served.base}/report.html" in served.text
        status, headers, body = served.request("GET", f"{served.base}/report.html")
        assert (status, headers["Content-Type"]) == (200, "text/html; charset=utf-8")
        assert b">parse<" in body and body.endswith(b"</html>\n")
