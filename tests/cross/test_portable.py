import pytest
from harness import ROOT, tool
from targets import cross_build, emulator


@pytest.mark.parametrize("target", ["aarch64", "riscv64"])
def test_a_recording_from_x86_64_reads_the_same_elsewhere(sear, target):
    words = ["report", "--format", "json", ROOT / "tests" / "fixtures" / "sample-v1.sear"]
    assert tool(*emulator(target), cross_build(target) / "sear", *words) == sear.run(*words, as_root=True).stdout
