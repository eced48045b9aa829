"""The commands and flags of other profilers lead to ours."""

import pytest


@pytest.mark.parametrize("words, status, advice", [
    ("load profile.json.gz", 2, "sear open"), ("replay", 2, "sear report --calls"),
    ("record -g true", 125, "leave it out"), ("record --call-graph=dwarf true", 125, "leave it out"),
    ("record -F 99 true", 125, "--rate"), ("report -i perf.data", 2, "without a flag"),
    ("count --toggle-collect=parse true", 125, "--region"), ("trace -F parse true", 125, "--focus"),
    ("record -F99 true", 125, "--rate"), ("stat -r5 true", 125, "--repeat"),
    ("trace -g true", 125, "see: sear trace --help"),
])
def test_advice(sear, words, status, advice):
    assert advice in sear.error(*words.split(), status=status)
