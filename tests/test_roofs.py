"""The roofs and their cache. How high they are is a matter for the benchmark."""

import json
import os
import platform
import subprocess
import time
from pathlib import Path

import pytest

MINUTE, DAY = 60, 24 * 3600
MEASURING = "measuring the roofs"
ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


def roofs(sear, *words, wrapper=ONE_CPU, cache=None):
    """Those that it prints, and whether it measured them."""
    done = sear.run("roofs", "--format", "json", *words, wrapper=wrapper,
                    env={"XDG_CACHE_HOME": str(cache or sear.folder / "cache")})
    return json.loads(done.stdout)["roofs"], MEASURING in done.stderr


def plant(sear, listed, age=0, **changes):
    [file] = (sear.folder / "cache" / "sear").iterdir()
    planted = [{**roof, **changes} for roof in listed]
    file.write_text(json.dumps({"roofs": planted}))
    os.utime(file, (time.time() - age,) * 2)
    return planted


def test_there_is_a_roof_for_each_width_level_and_team(sear):
    listed, measured = roofs(sear, wrapper=())
    assert measured
    cpus = os.sched_getaffinity(0)
    caches = Path(f"/sys/devices/system/cpu/cpu{min(cpus)}/cache")
    levels = sorted({f"L{size.with_name('level').read_text().strip()}" for size in caches.glob("index*/size")} | {"L1"})
    flags = Path("/proc/cpuinfo").read_text().split()
    for threads in {1, len(cpus)}:
        names = {kind: [roof["name"] for roof in listed if (roof["kind"], roof["threads"]) == (kind, threads)]
                 for kind in ["double", "single", "bandwidth"]}
        assert names["bandwidth"] == [*levels, "memory"]
        assert names["double"] == names["single"] and names["double"][0] == "scalar"
        if platform.machine() == "x86_64":
            assert ("AVX2" in names["double"], "AVX-512" in names["double"]) == ("avx2" in flags, "avx512f" in flags)
    alone = {(roof["kind"], roof["name"]): roof["rate"] for roof in listed if roof["threads"] == 1}
    assert alone["bandwidth", "L1"] > alone["bandwidth", "memory"] > 1e8
    assert roofs(sear, wrapper=()) == (listed, False)
    text = sear.run("roofs", env={"XDG_CACHE_HOME": str(sear.folder / "cache")}).stdout
    assert f"{alone['double', 'scalar'] / 1e9:.1f}" in text.splitlines()[1]
    assert ("busy" in text) == any(roof["disturbed"] for roof in listed)
    if len(cpus) > 1:
        listed, measured = roofs(sear)
        assert measured and {roof["threads"] for roof in listed} == {1}


@pytest.mark.once
def test_roofs_expire_and_disturbed_ones_sooner(sear):
    listed, _ = roofs(sear)
    for age, disturbed in [(DAY - MINUTE, False), (9 * MINUTE, True)]:
        planted = plant(sear, listed, age, rate=1, disturbed=disturbed)
        assert roofs(sear) == (planted, False)
        plant(sear, planted, age + 2 * MINUTE)
        fresh, measured = roofs(sear)
        assert measured and min(roof["rate"] for roof in fresh) > 1e7


@pytest.mark.once
def test_a_busy_machine_is_noticed_and_replaces_no_better_roof(sear):
    rivals = [subprocess.Popen(["yes"], stdout=subprocess.DEVNULL) for _ in range((os.cpu_count() or 1) // 2 + 1)]
    try:
        listed, _ = roofs(sear)
        assert all(roof["disturbed"] for roof in listed)
        planted = plant(sear, listed, 2 * DAY, rate=10**15, disturbed=False)
        assert roofs(sear) == (planted, True)
        assert max(roof["rate"] for roof in roofs(sear, "--measure")[0]) < 10**14
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_a_damaged_or_unwritable_cache_is_no_error(sear):
    listed, measured = roofs(sear, cache="/proc/nowhere")
    assert listed and measured
    roofs(sear)
    plant(sear, listed, rate=-1)
    fresh, measured = roofs(sear)
    assert measured and len(fresh) == len(listed)
