"""Every export says in its real viewer what `sear report` says."""

import gzip
import json
import re

import pytest
import viewer_checks as viewers
from format_writer import Recording
from harness import ROOT, STATISTICAL
from known import HOSTILE, save_known, with_functions

EVERY_FORMAT = pytest.mark.parametrize("name", viewers.CHECKS)


def export(sear, name, *flags):
    sear.run("export", "-o", name, *flags)
    return sear.folder / name


def costs_in_viewer(sear, name):
    total, costs = viewers.CHECKS[name](export(sear, name))
    return total, {function: cost for function, cost in costs.items() if cost}


@EVERY_FORMAT
def test_known_costs(known, name):
    assert costs_in_viewer(known, name) == (100, {"parse": 40, "peek": 30, "copy": 28, "main": 2})


@EVERY_FORMAT
def test_a_real_recording_with_processes_and_deep_stacks(sear, shapes, name):
    report = sear.profile("sh", "-c", f"{shapes} threads 100 & {shapes} deep 150; {shapes} clock_calls 50; wait")
    total, costs = costs_in_viewer(sear, name)
    assert total == report["total"]
    assert costs["burn"] == report.row("burn")["self"]
    assert max(costs, key=costs.get) == "burn", STATISTICAL


@EVERY_FORMAT
def test_odd_names_give_valid_files(sear, name):
    with_functions(sear, {function: function for function in HOSTILE})
    total, costs = costs_in_viewer(sear, name)
    assert total == len(costs) == len(HOSTILE)
    assert {"bad\\xff", "=1+1", "</text><script>alert(1)</script>]]>"} <= set(costs)


@EVERY_FORMAT
def test_an_empty_recording(sear, name):
    Recording().save(sear)
    path = export(sear, name)
    if name == "out.parquet":
        assert viewers.parquet(path) == (0, {})
    elif name == "out.json.gz":
        assert viewers.firefox(path) == (0, {})
    elif name == "out.svg":
        assert "No samples" in path.read_text()
    else:
        assert path.stat().st_size < 1000


def test_the_flag_wins_over_the_ending_and_gz_compresses(known):
    assert export(known, "out.svg", "-f", "FOLDED").read_text().startswith("main;")
    assert gzip.decompress(export(known, "OUT.Folded.gz").read_bytes()).startswith(b"main;")
    assert json.loads(export(known, "plain.json").read_text())["meta"]["symbolicated"]
    assert "firefox" in known.error("export", "-o", "out.unknown")
    assert "compressed already" in known.error("export", "-o", "out.parquet.gz")
    assert "its recording is made.sear" in known.error("report", export(known, "made.svg").name)


def test_firefox_has_threads_inline_frames_lines_and_cpu(known):
    path = export(known, "out.json")
    assert viewers.firefox_summary(path)["threads"] == ["first", "second"]
    profile = json.loads(path.read_text())
    shared, frames = profile["shared"], profile["shared"]["frameTable"]
    described = {(shared["stringArray"][shared["funcTable"]["name"][func]], depth, line)
                 for func, depth, line in zip(frames["func"], frames["inlineDepth"], frames["line"])}
    assert described >= {("parse", 0, 12), ("peek", 1, 21), ("[cut stack]", 0, None)}
    first, second = profile["threads"]
    assert (first["pid"], first["isMainThread"], second["processName"], second["isMainThread"]) == ("11", True, "helper", False)
    assert first["samples"]["timeDeltas"] == [100, 100] and first["samples"]["threadCPUDelta"] == [40000, 30000]


@pytest.mark.parametrize("symbols, category", [
    (["lp_demo_Demo_work"], "Own code"),
    (["lp_demo_List_forIn_x27_loop___at___00main_spec__0"], "Own code"),
    (["lp_demo_List_mapTR___at___00main_spec__0"], "Standard library"),
    (["l_List_reverseAux___redArg"], "Standard library"),
    (["lean_dec_ref_cold"], "Reference counting and allocation"),
    (["malloc", "helper"], "Reference counting and allocation"),
    (["_ZN4lean2ir11interpreter9eval_bodyEv"], "Lean interpreter"),
    (["_ZN4lean12type_checker4whnfEv"], "Lean kernel (C++)"),
    (["lean_kernel_whnf", ""], "Lean kernel (C++)"),
    (["l_Lean_Meta_whnf", ""], "Unnamed code"),
    (["l_Lean_Meta_whnf"], "Lean elaborator and compiler"),
    (["lean_apply_2"], "Lean runtime"),
    (["_ZN4core3fmt5write17h0123456789abcdefE"], "Standard library"),
    (["_ZSt4sortIPiEvT_S1_"], "Standard library"),
])
def test_firefox_categories(sear, symbols, category):
    made = Recording()
    module = made.add("MODS", path="/bin/app")
    made.function(module, "lean_alloc_object")
    names = sear.run("demangle", *symbols).stdout.splitlines()
    made.sample([made.location((made.add("FUNC", module=module, name=name or "app+0x10", symbol=symbol, file="", line=0), 0))
                 for symbol, name in zip(symbols, names)])
    made.save(sear)
    profile = json.loads(export(sear, "out.json").read_text())
    frame = profile["shared"]["stackTable"]["frame"][profile["threads"][0]["samples"]["stack"][0]]
    assert profile["meta"]["categories"][profile["shared"]["frameTable"]["category"][frame]]["name"] == category


def test_perfetto_names_threads_and_processes(known):
    [rows] = viewers.perfetto_rows(export(known, "out.pftrace"), """
        select p.name, t.name, count(*) from perf_sample join thread t using (utid) join process p using (upid)
        group by 1, 2 order by 3""")
    assert rows == [["helper", "second", 30], ["app", "first", 70]]


def test_perfetto_has_build_ids_and_keeps_process_0_whole(sear):
    made = Recording()
    work = made.location((made.function(made.add("MODS", path="/bin/app", build_id="00c0ffee" * 5), "work"), 1))
    process = made.add("PROC", pid=0, name="app")
    for tid in range(2):
        made.sample([work], 3, made.add("THRD", tid=tid, name=f"thread {tid}", process=process))
    made.save(sear)
    ids, threads = viewers.perfetto_rows(
        export(sear, "out.pftrace"), "select build_id from stack_profile_mapping where name = '/bin/app'",
        "select p.name, count(distinct utid), count(*) from perf_sample join thread using (utid) join process p using (upid) group by upid")
    assert ids == [["00c0ffee" * 5]] and threads == [["app", 2, 6]]


def test_pprof_has_lines_and_labels(known):
    path = export(known, "out.pb.gz")
    assert re.search(r"30 .* peek /src/app.c:21 \(inline\)", viewers.pprof_text(path, "-top", "-lines"))
    assert "for 30, 30.00% of 100" in viewers.pprof_text(path, "-top", "-tagfocus=thread=second")


def test_a_label_replaces_the_pprof_tag_of_its_name(sear):
    save_known(sear, label="host=web")
    text = viewers.pprof_text(export(sear, "out.pb.gz"), "-tags")
    assert "web" in text and "alpha" not in text


def test_an_export_of_an_unfinished_recording_says_so(known):
    path = known.folder / "made.sear"
    path.write_bytes(path.read_bytes()[:-1])
    assert "unfinished" in export(known, "out.svg").read_text()


def test_callgrind_counts_recursion_once(sear):
    made = Recording()
    module = made.add("MODS", path="/bin/app")
    main, even, odd = (made.location((made.function(module, name), 0)) for name in ["main", "even", "odd"])
    made.sample([main, even, odd, even, even, odd], 6)
    made.sample([main, odd, even], 4)
    made.save(sear)
    assert viewers.callgrind_costs(export(sear, "out.callgrind"), "--inclusive=yes") == (10, {"main": 10, "even": 10, "odd": 10})


def test_the_flame_graph_zooms_searches_and_resets(known):
    steps = viewers.flame_graph(export(known, "out.svg"), "parse")

    def shares(step):
        return [(box["title"].split(":")[0], round(box["share"], 2)) for box in steps[step]["boxes"]]

    assert shares("start")[:4] == [("all", 1), ("main", 0.9), ("parse (recursive)", 0.85), ("peek", 0.3)]
    assert shares("zoomed") == [("all", 1), ("main", 1), ("parse (recursive)", 1), ("peek", 0.35), ("copy", 0.18)]
    assert "85.0%" in steps["searched"]["status"]
    assert [box["isMatch"] for box in steps["searched"]["boxes"]] == [False, False, True, False, False]
    assert steps["reset"]["boxes"] == steps["start"]["boxes"]


def test_parquet_with_many_rows_and_names(sear):
    made = Recording(label="a=1")
    module = made.add("MODS", path="/bin/app")
    leaves = [made.add("STAK", parent=0, location=made.location((made.function(module, f"f{i}"), 0))) for i in range(1000)]
    made.samples = [{"time_ns": i, "thread": 0, "stack": leaves[i % 1000], "samples": 1} for i in range(50000)]
    made.save(sear)
    sear.run("merge", "made.sear", "made.sear", "made.sear", "-o", "out.parquet")
    assert viewers.parquet(sear.folder / "out.parquet") == (150000, {f"f{i}": 150 for i in range(1000)})


def test_the_query_in_the_docs(sear):
    (sear.folder / "fleet").mkdir()
    (sear.folder / "fleet").chmod(0o777)
    for host, facts in [("alpha", {"label": "region=eu"}), ("beta", {"label": "region=us"}), ("gamma", {})]:
        save_known(sear, host=host, **facts)
        export(sear, f"fleet/{host}.parquet")
    query = re.search(r"```sql\n(.*?)```", (ROOT / "docs" / "fleets.md").read_text(), re.DOTALL)[1]
    rows = viewers.duckdb(f"create view samples as from '{sear.folder}/fleet/*.parquet'; {query}")
    assert [tuple(row.values()) for row in rows] == [
        (region, function, 1, pytest.approx(seconds)) for function, seconds in [("parse", 0.04), ("peek", 0.03), ("copy", 0.015)]
        for region in ["eu", "us", None]]
