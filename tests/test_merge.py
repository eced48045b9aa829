import csv
import json
import re
import shutil

import pytest
import viewer_checks as viewers
from format_writer import Recording
from harness import ROOT
from known import save_known


def costs(report):
    return {(row["name"], row["line"]): (row["self"], row["total"]) for row in report["rows"]}


def test_sums_are_exact(sear):
    save_known(sear, "a.sear", label="region=eu")
    save_known(sear, "b.sear", label="region=us", host="beta")
    sear.run("merge", "a.sear", "b.sear", "-o", "ab.sear")
    sear.run("merge", "ab.sear", "a.sear")
    one, three = sear.report("a.sear", "--by", "line"), sear.report("merged.sear", "--by", "line")
    assert costs(three) == {key: (3 * own, 3 * total) for key, (own, total) in costs(one).items()}
    assert (three["lost"], three["stacks"]) == (75, {"complete": 270, "inferred": 6, "cut": 24})
    assert three["labels"] == {} and "sum of 3 runs" in sear.run("report", "merged.sear").stdout

    sear.run("export", "merged.sear", "-o", "all.parquet")
    assert viewers.duckdb(f"""select host, labels['region'] as region, sum(samples)::int as samples
                              from '{sear.folder}/all.parquet' group by all order by 1""") == [
        {"host": "alpha", "region": "eu", "samples": 200}, {"host": "beta", "region": "us", "samples": 100}]
    sear.run("export", "merged.sear", "-o", "all.json")
    assert len(viewers.firefox_summary(sear.folder / "all.json")["threads"]) == 6


def test_runs_with_one_pid_stay_apart_in_perfetto(sear):
    save_known(sear)
    sear.run("merge", "made.sear", "made.sear", "-o", "all.pftrace")
    [rows] = viewers.perfetto_rows(sear.folder / "all.pftrace", "select count(*) from perf_sample group by utid order by 1")
    assert rows == [[30], [30], [70], [70]]


def test_a_function_keeps_its_address_if_one_run_met_it_only_inlined(sear):
    for name, address in [("a.sear", 0), ("b.sear", 4096)]:
        made = Recording()
        module = made.add("MODS", kind=1, path="/bin/app")
        made.sample([made.location((made.add("FUNC", module=module, name="f", symbol="f", file="f.c", address=address), 1))])
        made.save(sear, name)
    sear.run("merge", "a.sear", "b.sear", "-o", "all.json")
    assert json.loads((sear.folder / "all.json").read_text())["shared"]["nativeSymbols"]["address"] == [4096]


def test_one_build_at_two_paths_is_one_program(sear, shapes):
    shutil.copy(shapes, sear.folder / "copy")
    labels = ["--label", "run=0", "--label", "team=a b=é", "--label"]
    first = sear.profile("-o", "a.sear", *labels, "run=1", shapes, "flat", "100")
    second = sear.profile("-o", "b.sear", *labels, "run=2", "./copy", "big_frame", "100")
    assert first["labels"] == {"run": "1", "team": "a b=é"}
    sear.run("merge", "a.sear", "b.sear")
    both = sear.report("merged.sear")
    assert both["total"] == first["total"] + second["total"]
    assert both.row("burn")["self"] == first.row("burn")["self"] + second.row("burn")["self"]
    assert both["labels"] == {"team": "a b=é"} and both.says("different commands")


def test_refusals_leave_no_file(sear):
    save_known(sear, "a.sear")
    save_known(sear, "fast.sear", rate_hz=4000)
    assert "--rate" in sear.error("merge", "a.sear", "fast.sear")
    assert "absent.sear" in sear.error("merge", "a.sear", "absent.sear")
    assert "recording itself" in sear.error("merge", "a.sear", "-o", "a.sear")
    assert "no recordings" in sear.error("merge")
    assert "KEY=VALUE" in sear.error("record", "--label", "plain", "true", status=125)
    assert sorted(path.name for path in sear.folder.iterdir()) == ["a.sear", "fast.sear"]


def merged_facts(sear, *runs):
    for number, facts in enumerate(runs):
        Recording(**facts).save(sear, f"{number}.sear")
    sear.run("merge", *(f"{number}.sear" for number in range(len(runs))), "-o", "sum.sear")
    rows = sear.run("query", "sum.sear", "SELECT key, value FROM facts", "--format", "csv").stdout
    return dict(list(csv.reader(rows.splitlines()))[1:])


@pytest.mark.parametrize("key, values, expected", [
    ("branches", [3, 3, 4], "10"),
    ("branches", [3, None, 4], None),
    ("detached", [None, 1, None], "1"),
    ("timeless", [None, 1], "1"),
    ("traced_functions", [2, 5, 3], "5"),
    ("counting_status", [0, 3], "3"),
    ("start_unix_ns", [7, 5, 6], "5"),
    ("marked_region", ["2 a b", None, "5 a b"], "7 a b"),
    ("unseen_heap", [None, "It is static."], "It is static."),
    ("kept_for_export", ["sum.sear", "sum.sear"], None),
    ("of_a_later_sear", ["x"], "x"),
    ("of_a_later_sear", ["x", "x"], "x"),
    ("of_a_later_sear", ["x", "y"], None),
])
def test_a_fact_merges_by_its_rule(sear, key, values, expected):
    runs = [{} if value is None else {key: value} for value in values]
    assert merged_facts(sear, *runs).get(key) == expected


def test_time_without_samples_survives_a_sum_with_an_older_recording(sear):
    for runs in [({}, {"unsampled": 5}), ({"unsampled": 5}, {}), ({"unsampled": 2}, {"unsampled": 3})]:
        assert merged_facts(sear, *runs)["unsampled"] == "5"


def test_a_sum_tells_of_mixed_settings(sear):
    assert "setting filter_digest" in merged_facts(sear, {"filter_digest": 0}, {"filter_digest": 9})["note"]


def test_runs_that_measure_different_things_are_refused_in_either_order(sear):
    Recording().save(sear, "cpu.sear")
    Recording(off_cpu=1).save(sear, "wall.sear")
    assert "off_cpu" in sear.error("merge", "cpu.sear", "wall.sear")
    assert "off_cpu" in sear.error("merge", "wall.sear", "cpu.sear")


def test_the_format_lists_the_keys_of_the_table():
    table = re.findall(r'X\(\w+, +"(.*)", +(\w+),', (ROOT / "src/recording/facts.h").read_text())
    manual = (ROOT / "docs/format.md").read_text()
    listed = {re.sub("[A-Z]+$", "", key)
              for rows in re.findall(r"^\| Key \| Value \|\n((?:\|.*\n)+)", manual, re.MULTILINE)
              for row in rows.splitlines() for key in re.findall("`(.*?)`", row.split("|")[1])}
    assert listed == {key for key, _ in table}
    lists = re.findall("`(.*?)`", manual.split("Numbers are decimal text.")[1].split("are lists")[0])
    assert set(lists) == {key for key, kind in table if kind == "LIST"}
