"""What each fuzz target starts from. The same bytes come out every time."""

import gzip
import re
import struct
import subprocess
import tempfile
from pathlib import Path

import zstandard

TESTS = Path(__file__).resolve().parent.parent
FIXTURES = TESTS / "fixtures"

CALLGRIND = b"""# callgrind format
pid: 7
cmd: ./a b
thread: 2
positions: instr line
events: Dr Ir
summary: 9 35
ob=(1) /a
fl=(1) a.c
fn=(1) main
0x10 3 1 5
cob=(2) /b
cfi=(2) b.c
cfn=(2) _Z1fv'2
calls=2 0x40 +1
+4 * 8 30
jfi=(2)
jump=1 -2 *
fi=(2)
ob=(2)
fn=(2)
0x40 -1 . 30
totals: 9 35
"""
FOLDED = b"\xef\xbb\xbf# a comment\r\nmain;l_f___boxed;lean_apply_1 3\r\n\n[cut stack];_Z1fv 12\n[inferred stack];a b;a b 1\noops\nb 2.5e-1"
# One sample in `ab`, called from `b`, with drop_frames and keep_frames.
PPROF_WITH_PATTERNS = (b"\x0a\x04\x08\x01\x10\x01\x12\x06\x08\x01\x08\x02\x10\x01"
                       b"\x22\x06\x08\x01\x22\x02\x08\x01\x22\x06\x08\x02\x22\x02\x08\x02"
                       b"\x2a\x04\x08\x01\x10\x01\x2a\x04\x08\x02\x10\x02\x38\x03\x40\x04" +
                       b"".join(b"\x32%c%s" % (len(text), text) for text in [b"", b"ab", b"b", rb"(?:a|\.)+[^c-e].*", b"x?"]))
PERF_SCRIPT = (b"# head\na b 4/5 [001] U 1.5: 9 cycles:u:\n\t10 f(int)+0x1\n  f.c:3 (inlined)\n\t10 _Z1gv (/a (deleted))\n\t20 [unknown] (/a)\n\n"
               b"a 5 1.6: PERF_RECORD_LOST lost 2\n  a -1 1.7: 3 cpu-clock: ffff k ([kernel.kallsyms])\na 5\n\t30 j (/tmp/perf-5.map)\n")
CHROME = [b'{"a":1,"traceEvents":[{"ph":"X","name":"a","ts":1.5,"dur":9,"pid":1,"tid":"t","args":{"detail":"_Z1fv"}},'
          b'{"ph":"X","name":"Total a","args":{"avg ms":1}},{"ph":"M","name":"thread_name","args":{"name":"n"}}]}',
          b'[{"ph":"B","name":"a","ts":"0"},{"ph":"X","ts":1,"tdur":7},{"ph":"E","ts":4},{"ph":"b"},{"ph":"B","ts":-2,"pid":2},']
GPERFTOOLS = [struct.pack(f"<15{word}", 0, 3, 0, 100, 0, 5, 2, 0x1010, 0x2020, 1, 1, 7, 0, 1, 0) +
              b"1000-2000 r-xp 00001000 00:00 7 /none\n2000-3000 r-xp 00000000 00:00 0\n" for word in "QI"]
# One function of 64 bytes with an inlined call: its index, its record, its tables of values, and the record of the call.
GO_TABLE = (struct.pack("<4I", 0, 16, 64, 0) + struct.pack("<10I4B7I", 0, 128, 0, 0, 92, 92, 92, 3, 0, 7, 0, 0, 0, 4, 0, 0, 97, 0, 0, 0, 112) +
            bytes([0, 0, 0, 0, 2, 8, 16, 56, 0, 0, 8, 2, 56, 0]).ljust(24, b"\0") + struct.pack("<4I", 0, 128, 4, 9) + b"main.f\0")
# push %rbp; mov %rsp, %rbp; push %rbx; sub $24, %rsp; call; jne to the call; mov -8(%rbp), %rbx; leave; ret
CODE = bytes.fromhex("55 4889e5 53 4883ec18 e800000000 75f9 488b5df8 c9 c3")
FILTER = b"\xef\xbb\xbfmain # why\r\n\n0000000000001139 0000000000000010 T f@GLIBC_2.2\n         U g\tb.c:1"
SYMBOLS = [b"_$LT$$RF$a..B$LT$T$GT$$u20$as$u20$c..D$GT$..f..$u7b$$u7b$closure$u7d$$u7d$", b"a..$LT$impl$u20$b..C$u20$for$u20$u8$GT$..f",
           b"l_Lean_Meta_foo___redArg___lam__0", b"lp_my__demo___private_Demo_Work_0__Demo_00_u03c3_x27_U0001d53d",
           b"l_f___at___00g___lam__0___redArg_spec__2___boxed.cold.1", b"_init_lp_a_x2db_main___closed__2",
           b"l_f_00___x40_M___hyg_1____at_g___spec__1", b"runtime_initialize_Foo_Bar in lean_apply_2@plt",
           b"void a::b<c<int>, (d)1>::operator<<(int)::{lambda()#1}::operator()() const [clone .cold]"]
ILEAN = (b'{"a":[1,{"b":"\\""}],"decls":{"A.f":[0,0,1,20,0,4,0,5],"A.\\u03c3":[2,0,2,5,2,4,2,5],"instA":[3,0,3,12,3,0,3,8]}}'
         b"\0def f :=\n  let rec @[x] go := 1\ndef \xcf\x83\ninstance : A")
LEAN_SOURCE = ('namespace A.«b»\n/-- c /- -/ -/ @[x] def f := s!"{\'"\'}" r#"x"# `(end)\n'
               'open B in instance (priority := 1) σ : C := by\nsimp -- d\nend A.«b»\n/-! e -/').encode()
EXPRESSIONS = [bytes.fromhex(text) for text in ["771000 800000 3f0000 1a0000 3b0000 2a0000 330000 240000 220000",
                                                "9c0000 060000 120000 280b00 940200 9f0000"]]
# Two payloads with each kind of code, and then with addresses. ff parts them, and fe their parts.
PACKED_HEAP = bytes.fromhex("0504 0003 fe 131009 120214 0110 00 15 20 23 fe 01 fe fe ff"
                            "0904 fe 0107 1e 80010800040000 17 fe fe 0100 fe 20")
PACKED_STACKS = bytes.fromhex("0e 010203 00 02 04 00 0503 0506 00")
SCOPES = FIXTURES.parent / "programs" / "names" / "scopes.cpp"
TRACED = "int f(int x) { return x + 1; } int g(int x) { return f(x) + f(2); }"


def perf_files() -> list[bytes]:
    """The file form, the pipe form, and the pipe form with compression."""
    def record(kind: int, body: bytes, misc: int = 2) -> bytes:
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    def task(kind: int, body: bytes, misc: int = 2) -> bytes:
        return record(kind, body + struct.pack("<IIQQ", 5, 5, 100, 1), misc)

    def sample(tid: int, chain: list[int], stack: bytes) -> bytes:
        body = struct.pack(f"<QQIIQQ{len(chain) + 1}Q", 1, 0x1010, 5, tid, 200 + tid, 7, len(chain), *chain)
        body += struct.pack("<5Q", 2, 0x8010, 0x8000, 0x1010, len(stack))
        return record(9, body + stack + struct.pack("<Q", len(stack)))

    def text(value: bytes) -> bytes:
        return struct.pack("<I16s", 16, value)

    attr = struct.pack("<IIQQQQQ32xQI36x", 1, 128, 0, 1000, 0x13127, 0, 1 << 18 | 1 << 10, 0x1c0, 64)
    kernel, user = 2**64 - 128, 2**64 - 512
    events = b"".join([
        task(3, struct.pack("<II8s", 5, 5, b"a"), 0x2000),
        task(10, struct.pack("<IIQQQ32x8s", 5, 5, 0x1000, 0x1000, 0, b"/none")),
        task(1, struct.pack("<IIQQQ24s", 0, 0, 2**63, 0x1000, 2**63, b"[kernel.kallsyms]_text"), 1),
        task(7, struct.pack("<IIIIQ", 5, 5, 6, 5, 100)),
        sample(5, [kernel, 2**63 + 8, user, 0x1010, 0x1020], b""),
        record(68, b""),
        sample(6, [], struct.pack("<4Q", 0, 0, 0x8020, 0x1030)),
        task(2, struct.pack("<QQ", 1, 3)),
        task(4, struct.pack("<IIIIQ", 5, 5, 6, 5, 300))])
    features = {2: record(0, struct.pack("<I24s8s", 0, b"an id", b"/none")), 6: text(b"x86_64"),
                11: struct.pack("<I", 3) + text(b"perf") + text(b"--") + text(b"a"),
                12: struct.pack("<III", 1, 0, 0) + text(b"cpu-clock")}
    pipe = b"PERFILE2" + struct.pack("<Q", 16) + record(64, attr + struct.pack("<Q", 1))
    pipe += b"".join(record(80, struct.pack("<Q", number) + body) for number, body in features.items())
    data_at = 112 + len(attr) + 16
    whole = b"PERFILE2" + struct.pack("<6Q16xQ24xQ", 104, len(attr) + 16, 112, len(attr) + 16, data_at, len(events),
                                      sum(1 << number for number in features), 1)
    whole += attr + struct.pack("<QQ", 104, 8) + events
    at = len(whole) + 16 * len(features)
    for body in features.values():
        whole += struct.pack("<QQ", at, len(body))
        at += len(body)
    return [whole + b"".join(features.values()), pipe + events, pipe + record(81, zstandard.compress(events, -5))]


def instrumented_library(flag: str) -> bytes:
    with tempfile.NamedTemporaryFile() as library:
        subprocess.run(["clang", "-xc", "-", "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld", flag,
                        "-fxray-instruction-threshold=1", "-w", "-o", library.name], input=TRACED.encode(), check=True)
        return Path(library.name).read_bytes()


def described_library(compiler: str, *flags: str) -> bytes:
    """With split DWARF, the library also holds the sections of its package."""
    with tempfile.TemporaryDirectory() as folder:
        def run(*words: str) -> None:
            subprocess.run(words, cwd=folder, check=True)

        run(compiler, "-O2", "-fPIC", *flags, f"-fdebug-prefix-map={folder}=.", "-c", str(SCOPES), "-o", "a.o")
        run("ld", "-shared", "-z", "max-page-size=16", "-Ttext=0x1000", "a.o", "-o", "a.so")
        if "-gsplit-dwarf" in flags:
            run("llvm-dwp-19", "a.dwo", "-o", "a.dwp")
            for name in re.findall(r"\.debug_[\w.]+", subprocess.check_output(["readelf", "-SW", f"{folder}/a.dwp"], text=True)):
                run("objcopy", f"--dump-section={name}=part", "a.dwp", "copy")
                run("objcopy", f"--add-section={name}=part", "a.so")
        return Path(folder, "a.so").read_bytes()


def seeds_of(target: str, sear: Path) -> list[bytes]:
    def export(name: str) -> bytes:
        return subprocess.check_output([sear, "export", FIXTURES / "roofline-v1.sear", "-f", name, "--to", "30ms"])

    makers = {
        "recording": lambda: [path.read_bytes() for path in sorted(FIXTURES.glob("*.sear")) if "trace" not in path.name],
        "trace": lambda: [path.read_bytes() for path in sorted(FIXTURES.glob("trace*.sear"))],
        "packed_heap": lambda: [PACKED_HEAP],
        "packed_stacks": lambda: [PACKED_STACKS],
        "perf": perf_files,
        "callgrind": lambda: [CALLGRIND, export("callgrind")],
        "folded": lambda: [FOLDED],
        "pprof": lambda: [gzip.decompress(export("pprof")), PPROF_WITH_PATTERNS],
        "firefox": lambda: [export("firefox")],
        "perf_script": lambda: [PERF_SCRIPT],
        "chrome": lambda: CHROME,
        "gperftools": lambda: GPERFTOOLS,
        "go_table": lambda: [GO_TABLE],
        "code": lambda: [CODE],
        "expression": lambda: EXPRESSIONS,
        "dwarf": lambda: [described_library(*words.split()) for words in [
            "g++ -g", "g++ -gdwarf-4", "clang++ -gmlt", "clang++ -gsplit-dwarf -gdwarf-5", "clang++ -gsplit-dwarf -gdwarf-4"]],
        "sleds": lambda: [instrumented_library(flag) for flag in ["-fxray-instrument", "-finstrument-functions"]],
        "ilean": lambda: [ILEAN],
        "outline": lambda: [LEAN_SOURCE],
        "demangle": lambda: SYMBOLS,
        "filter": lambda: [FILTER, FILTER.decode("utf-8-sig").encode("utf-16")],
    }
    return makers[target]()
