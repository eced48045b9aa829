import pytest
from harness import tool

NAMES = {
    # As Lean's own demangler gives them.
    "l_Lean_Meta_foo___redArg___lam__0": "Lean.Meta.foo [λ, arity↓]",
    "l_Foo_bar___lam__0___lam__1": "Foo.bar [λ, λ]",
    "lp_my__demo___private_Demo_Work_0__Demo_scramble": "Demo.scramble [private] (my_demo)",
    "lp_my__demo_Demo_00_u03c3_u2082_x27": "Demo.σ₂' (my_demo)",
    "lp_my__demo_Demo_00_U0001d53d_isOdd_x3f": "Demo.𝔽.isOdd? (my_demo)",
    "lp_my__demo_Demo_two_x20words_x21": "Demo.«two words!» (my_demo)",
    "lp_a_x2db_f": "f (a-b)",
    "l_a___00b": "a_.b",
    "l_f___at___00g___lam__0___redArg_spec__2___boxed": "f [boxed] spec at g[λ, arity↓]",
    "lp_my__demo_IO_print___at___00IO_println___at___00main_spec__0_spec__0":
        "IO.print spec at IO.println spec at main (my_demo)",
    "l_Lean_instImpl_00___x40_Lean_Message_4238524789____hygCtx___hyg_138_": "Lean.instImpl",
    "l_f.cold.1": "f .cold.1",
    "l___boxed": "? [boxed]",
    "lean_apply_2": "<apply/2>",
    "_lean_main": "[lean] main",
    # Where Lean's are poor.
    "l_f___closed__3": "f [closed]",
    "l_f___jp__1": "f [jp]",
    "l_f___lambda__2": "f [λ]",
    "l_List_map___rarg": "List.map [arity↓]",
    "l_List_map___at_Foo_bar___spec__1": "List.map spec at Foo.bar",
    "l_List_map___at_Foo_bar___spec__1___at_baz___spec__2___boxed": "List.map [boxed] spec at Foo.bar spec at baz",
    "l_f___redArg.part.0": "f [arity↓] .part.0",
    "lp_demo_f.isra.0": "f (demo) .isra.0",
    "runtime_initialize_Foo_Bar": "[module_init] Foo.Bar",
    "meta_initialize_Foo_Bar": "[module_init] Foo.Bar",
    "initialize_my__demo_Demo_Work": "[module_init] Demo.Work (my_demo)",
    "_init_lp_my__demo_main___closed__2": "[init] main [closed] (my_demo)",
    "l_f_00___x40_M___hyg_1____at___00g_spec__0": "f spec at g",
    # C++ and Rust.
    "_ZNSt6vectorIiSaIiEE5clearEv": "std::vector<int, std::allocator<int> >::clear()",
    "_Z3fooi.cold": "foo(int) [clone .cold]",
    "_Znwm@plt": "operator new(unsigned long)@plt",
    "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
    "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123456": "core::fmt::write",
    "_ZN4demo4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE": "demo::main::{{closure}}",
    "_RNvCs1234_7mycrate3foo": "mycrate::foo",
    "_RINvCs1234_7mycrate3foomE": "mycrate::foo::<u32>",
}
UNCHANGED = ["main", "lean_apply_n", "lp_x", "l_", "initialize_libuv", "_Z", "_R", "_Zzz", "l_a_x00b", "l_util.c"]


def test_arguments(sear):
    assert sear.run("demangle", *NAMES, *UNCHANGED).stdout.splitlines() == [*NAMES.values(), *UNCHANGED]


def test_running_text_keeps_every_other_byte(sear):
    text = "\ufeff  12% {} (in {}+0x10), \udcff\0 then {}.\n\nlast: {}"
    symbols = ["l_f___jp__1", "_Z3fooi.cold", "lean_apply_2", "_Znwm@plt"]
    assert sear.run("demangle", input=text.format(*symbols)).stdout == text.format(*map(NAMES.get, symbols))


def test_symbols_across_read_boundaries(sear):
    lines = list(NAMES) * 2000
    assert sear.run("demangle", input=" ".join(lines)).stdout == " ".join(map(NAMES.get, lines))


def test_answers_each_line_at_once(sear):
    with sear.start("demangle", stdin=-1) as filter_:
        filter_.stdin.write("l_f___jp__1\n")
        filter_.stdin.flush()
        assert filter_.stdout.readline() == "f [jp]\n"


def test_agrees_with_cxxfilt_on_the_cxx_library(sear):
    library = tool("g++", "-print-file-name=libstdc++.so").strip()
    symbols = [line.split()[-1].split("@")[0] for line in tool("nm", "-D", "--defined-only", library).splitlines()]
    symbols = [symbol for symbol in symbols if symbol.startswith("_Z")]
    assert len(symbols) > 1000
    assert sear.run("demangle", *symbols).stdout == tool("c++filt", "--no-verbose", *symbols)


def test_long_names(sear):
    assert sear.run("demangle", "_ZN" + "3abc" * 600 + "Ev").stdout == "::".join(["abc"] * 600) + "()\n"
    assert sear.run("demangle", "l_f" + "___at___00g" * 500).stdout == "f" + " spec at g" * 500 + "\n"


@pytest.mark.parametrize("symbol", [
    "_Z1f" + "P" * 16000 + "i",
    "_Z1f1AIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"),
    "l_" + "a" * 200000,
], ids=["nested", "exponential", "long"])
def test_absurd_symbols_come_back_unchanged(sear, symbol):
    assert sear.run("demangle", input=symbol).stdout == symbol
