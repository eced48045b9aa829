"""Real programs give the same output and status under the translator."""

import shutil

import pytest
from harness import PROGRAMS, ROOT, conda_tool, need, tool
from translated import count, natively, needs_translator

pytestmark = [needs_translator, pytest.mark.once]

FILES = {
    "Makefile": "all: a.o b.o\n\t@cksum $^\n%.o: demo.c\n\t@gcc -O1 -DNAME=$* -c $< -o $@\n",
    "Sum.java": """class Sum { public static void main(String[] words) {
        long sum = 0; int[] numbers = {1, 2, 3};
        for (int i = 0; i < 30000000; i++)
            try { sum += (i % 999999 == 0 ? null : numbers)[i % 3]; } catch (NullPointerException e) { sum += 1000; }
        System.out.println(sum); System.exit(4); } }""",
    "Sum.lean": "theorem t (a b : Nat) : a + b = b + a := by omega\n#eval (List.range 1000).foldl (· + ·) 0\n",
}
COMMANDS = {
    "gcc": "gcc -O2 -S demo.c -o -",
    "clang": "clang -O2 -g -S demo.c -o -",
    "rustc": "rustc -O generic.rs --emit asm -o out.s && cat out.s",
    "python3": "python3 -c 'import json, subprocess, sys, threading; t = threading.Thread(target=print, args=[json.dumps([2 ** 99])]);"
               " t.start(); t.join(); sys.stdout.flush(); sys.exit(subprocess.call([\"false\"]))'",
    "perl": "perl -e '$SIG{ALRM} = sub { print \"alarm\\n\"; exit 3 }; $h{$_ % 7} += $_ for 1 .. 99999; print $h{3}; kill ALRM => $$; sleep 9'",
    "node": "node -e 'let s = 0; for (let i = 0; i < 2e7; i++) s += [i, 1].length; setTimeout(() => console.log(s, /a+b/.exec(\"caab\")[0]), 1)'",
    "java": "java Sum.java",
    "xz": "seq 300000 | xz -1 -T2 --block-size=300000 | cksum",
    "make": "rm -f ?.o; make -r -j2",
    "lean": "lean Sum.lean",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_same_output_and_status(sear, name):
    if name != "lean":
        need(name)
    folder = conda_tool("lean4=4.33") if name == "lean" else tool("rustc", "--print", "sysroot").strip() if name == "rustc" else "/usr"
    # A toolchain may lie in root's home folder.
    options = {"env": {"PATH": f"{folder}/bin:/usr/bin:/bin"}, "as_root": name == "rustc"}
    shutil.copy(ROOT / "examples/demo.c", sear.folder)
    shutil.copy(PROGRAMS / "generic.rs", sear.folder)
    for file, text in FILES.items():
        (sear.folder / file).write_text(text)
    native = natively(sear, "sh", "-c", COMMANDS[name], **options)
    assert native.stdout, native.stderr
    report = count(sear, "sh", "-c", COMMANDS[name], status=native.returncode, **options)
    assert report.done.stdout == native.stdout
    assert not report["incomplete"] and report["total"] > 10 ** 6
