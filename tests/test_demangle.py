import shutil

import pytest
from harness import Sear, need, tool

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
    "_ZN4demo4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE": "demo::main::{closure}",
    "_RNvCs1234_7mycrate3foo": "mycrate::foo",
    "_RINvCs1234_7mycrate3foomE": "mycrate::foo::<u32>",
    "_GLOBAL__sub_I__Z3fooi": "_GLOBAL__sub_I_foo(int)",
    "_Z1fPZ1fiE11_Z1fi.Frame.actor": "f(f(int)::{coroutine frame}*) [clone .actor]",
    # C++20, which only LLVM's demangler reads.
    "_Z11constrainedITkSt8integraliEvT_": "void constrained<int>(int)",
    "_Z11constrainedITkSt8integraliEvT_.isra.0.cold": "void constrained<int>(int) [clone .isra.0] [clone .cold]",
    "_Z8by_valueITnDaLi10000EEvv": "void by_value<10000>()",
    "_Z8trailingIiEvT_QgtstS0_Li2E": "void trailing<int>(int)",
    "_Z4callITk1CZ4mainEUliE0_1AIS1_IiEEEvv": "void call<main::{lambda(int)#2}, A<A<int> > >()",
}
# A Rust name starts with the crate that holds the function. Each has a legacy and a v0 symbol.
RUST = {
    "app::Grid::new": ("app..Grid", "new", "MCs1_3appNtB2_4Grid"),
    "app::Grid::<as core::Clone>::new": ("$LT$app..Grid$u20$as$u20$core..Clone$GT$", "new",
                                         "XCs1_3appNtB2_4GridNtCs2_4core5Clone"),
    "app::Grid::<&Self as core::Clone>::new": ("$LT$$RF$app..Grid$u20$as$u20$core..Clone$GT$", "new",
                                               "XCs1_3appRNtB2_4GridNtCs2_4core5Clone"),
    "app::Area::<for u32>::new": ("$LT$u32$u20$as$u20$app..Area$GT$", "new", "XCs1_3appmNtB2_4Area"),
    "app::Area::<for std::File>::new": ("$LT$std..File$u20$as$u20$app..Area$GT$", "new",
                                        "XCs1_3appNtCs3_3std4FileNtB2_4Area"),
    "app::far::<impl core::From for u32>::new": ("app", "far", "$LT$impl$u20$core..From$u20$for$u20$u32$GT$", "new",
                                                 "XNtCs1_3app3farmNtCs2_4core4From"),
    "core::num::<impl u64>::new": ("core", "num", "$LT$impl$u20$u64$GT$", "new", "MNtCs2_4core3numy"),
}
UNCHANGED = ["main", "lean_apply_n", "lp_x", "l_", "initialize_libuv", "_Z", "_R", "_Zzz", "l_a_x00b", "l_util.c"]


def test_arguments(sear):
    assert sear.run("demangle", *NAMES, *UNCHANGED).stdout.splitlines() == [*NAMES.values(), *UNCHANGED]


@pytest.mark.parametrize("name", RUST)
def test_both_rust_manglings_give_one_name(sear, name):
    *path, implementation = RUST[name]
    parts = ["_" + part if part.startswith("$") else part for part in path]
    legacy = "_ZN" + "".join(f"{len(part)}{part}" for part in parts) + "17h0123456789abcdefE"
    assert sear.run("demangle", legacy, f"_RNv{implementation}3new").stdout.splitlines() == [name, name]


def test_cxx20_without_the_small_demangler_library(sear):
    """It then comes from the LLVM of an installed Clang."""
    need("clang-19")
    alone = Sear(shutil.copy(sear.program, sear.folder), sear.folder)
    assert alone.run("demangle", "_Z8by_valueITnDaLi10000EEvv").stdout == "void by_value<10000>()\n"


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
    "_Z1f" + "P" * 16000,
    "_Z1f1AIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"),
    "_Z1fITnDaLi1EEv1AIiiE" + "".join(f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"),
    "_Z1f" + "1AI" * 5400,
    "l_" + "a" * 200000,
], ids=["nested", "exponential", "exponential for LLVM", "nested templates", "long"])
def test_absurd_symbols_come_back_unchanged(sear, symbol):
    assert sear.run("demangle", input=symbol).stdout == symbol
