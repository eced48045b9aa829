"""`count --cpu` on AArch64 and RISC-V."""

import re

from guest import Job, on_each_target, run_jobs

# A machine's vectors, the lowest level with its AT_HWCAP, and a level with the first feature of it that the machine lacks.
CASES = {"aarch64": (0, "armv8-a", "3", "armv9-a", "sve"), "riscv64": (128, "rv64gc", "112d", "rva23u64", "Zvbb")}


@on_each_target
def test_a_level_hides_other_features_and_names_one_that_is_missing(shared_folder, target):
    vector_bits, low, capabilities, high, missing = CASES[target]
    jobs = {level: Job(f"sear count --engine translator --cpu {level} -- env LD_SHOW_AUXV=1 true") for level in ["native", low, high]}
    outcomes = run_jobs(target, shared_folder, {}, jobs, vector_bits=vector_bits, packages=["shell"])
    native, shown = (re.search(r"AT_HWCAP: +(\w+)", outcomes[level].text("stdout"))[1] for level in ["native", low])
    assert shown == capabilities != native
    assert outcomes[high].status == 125
    assert f"lacks features of {high}: the kernel reports no {missing}\n" in outcomes[high].text("stderr")
