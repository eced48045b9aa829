"""What all commands have in common: help, suggestions, and values as people type them."""

import re
import subprocess

import pytest
from command_table import command_table
from format_writer import Recording
from harness import ROOT


def test_every_command_has_an_example_whose_flags_exist(sear):
    table = command_table(sear.program)
    assert len(table) >= 28
    for name, command in table.items():
        assert max(map(len, command.text.splitlines())) <= 80
        examples = command.text.split("\nExample")[1].split("\n\n")[0]
        assert re.search(rf"\bsear {name}\b", examples), name
        for used, words in re.findall(r"\bsear (\w+)([^|#\n]*)", examples):
            spellings = {word for flag in table[used].flags for word in flag.spellings}
            spellings |= set(re.findall(r"spelt\s+(--[\w-]+)", table[used].text))
            flags = {word for word in words.split(" -- ")[0].split() if re.match(r"--?\w", word)}
            assert used == "cc" or flags <= spellings, name


def test_a_long_flag_has_one_form_everywhere(sear):
    forms = {}
    for name, command in command_table(sear.program).items():
        spellings = [word for flag in command.flags for word in flag.spellings]
        assert len(spellings) == len(set(spellings)), name
        for flag in command.flags:
            forms.setdefault(flag.name, set()).add((bool(flag.value), flag.letter))
    # sftrace gave its `filter` the letter r, which is --rate wherever a program is run.
    assert {name for name, kinds in forms.items() if len(kinds) > 1} == {"--only"}


@pytest.mark.parametrize("words, advice", [
    ("reprot", "sear report"), ("dfif", "sear diff"), ("Record", "sear record"), ("annot", "sear annotate"),
    ("help recrod", "sear record"), ("version", "sear --version"), ("--verison", "sear --version"),
    ("--report", "sear report"), ("-o x record", "flags follow the command"), ("./cc", "sear record -- ./cc"),
    ("xyzzy", "sear --help"), ("report --tpo 3", "--top?"), ("report --TREE", "--tree?"), ("report -tree", "--tree?"),
    ("report --min_share 1", "--min-share?"), ("report -output x", "--output?"), ("report --n 3", "-n?"),
    ("report -N 3", "-n, which is --top?"), ("report --rate 5", "`sear record` has it"),
    ("report --xyzzy", "sear report --help"), ("filter --regx a", "--regex?"), ("list tag", "events or tags"),
    ("report --json", "--format json?"), ("export --html", "--format html?"), ("completions csh", "bash, zsh or fish"),
])
def test_a_mistake_suggests_the_right_word(sear, words, advice):
    assert advice in sear.error(*words.split()).splitlines()[1]
    assert not list(sear.folder.iterdir())


def test_a_long_flag_with_one_dash_is_no_file_name(sear):
    assert "--open?" in sear.error("record", "-open", "true", status=125)


def test_the_version(sear):
    found = re.fullmatch(r"sear \d+\.\d+\.\d+ \(commit (\w+)(-modified)?, recording format 2\)\n", sear.run("--version").stdout)
    assert found
    if (ROOT / ".git").exists():
        subprocess.run(["git", "-C", ROOT, "cat-file", "-e", found[1] + "^{commit}"], check=True)
    assert "No space" in sear.run("--version", status=2, wrapper=["sh", "-c", '"$@" >/dev/full', "sh"]).stderr


@pytest.fixture
def two_threads(sear):
    made = Recording()
    for tid, name in [(5, "left"), (6, "right"), (7, "other")]:
        made.sample([], tid, thread=made.thread(tid, name, 5, "app"))
    made.save(sear)
    return sear


def test_the_last_of_a_repeated_flag_counts(two_threads):
    assert two_threads.report("--thread", "left", "--thread", "right")["total"] == 6


def test_an_ending_chooses_a_tables_format_except_for_a_report(two_threads):
    folder = two_threads.folder
    assert "add --format json" in two_threads.run("report", "-o", "a.JSON").stderr
    assert (folder / "a.JSON").read_text() == two_threads.run("report").stdout
    two_threads.run("query", "made.sear", "SELECT 1 AS a, 2 AS b", "-o", "b.csv")
    assert (folder / "b.csv").read_text().split() == ["a,b", "1,2"]
    assert "use `sear export`" in two_threads.run("report", "-o", "flames.svg").stderr
    two_threads.run("report", "-f", "TEXT", "-o", "c.json")
    assert (folder / "c.json").read_text() == two_threads.run("report").stdout


@pytest.mark.parametrize("rate", ["2k", "2kHz", "2 KHZ", "2,000", "0.002MHz"])
def test_a_rate_as_typed(sear, rate):
    assert sear.profile("-r", rate, "true")["run"]["rate_hz"] == 2000


# What a value of each kind may look like, and the flags that need to go with some.
TYPED = {"TIME": "500MS", "PERCENT": "0.5%", "N": "0.002K", "HZ": "1kHz"}
COMPANIONS = {"--period": ["-e", "page_faults"], "--threshold": ["--count"], "--min-duration": ["--trace"],
              "--slower-than": ["--trace"]}


def test_every_flag_with_a_quantity_reads_units_and_refuses_the_rest(two_threads):
    tried = 0
    for name, command in command_table(two_threads.program).items():
        spellings = {flag.name for flag in command.flags}
        for flag in (flag for flag in command.flags if flag.value in TYPED):
            beside = COMPANIONS.get(flag.name, [])
            beside = beside if beside[:1] == ["-e"] or set(beside) <= spellings else []
            operands = {"diff": ["made.sear"] * 2, "annotate": ["f"], "export": ["-f", "folded"]}.get(name, ["./absent"])

            def complaint(value):
                return subprocess.run([two_threads.program, name, *beside, flag.name, value, *operands],
                                      capture_output=True, **two_threads.options(env={"PATH": "/absent"})).stderr

            assert f"{flag.name} cannot be '1x'" in complaint("1x"), name
            assert "cannot be '" not in complaint(TYPED[flag.value]), name
            tried += 1
    assert tried >= 40
