"""Seeded C++ functions for programs/translated/random_calls.cpp, which meet the real C library and unwinder."""

import random

FUNCTIONS, STATEMENTS = 8, 5
# CALL stands for a call of any of the functions.
WAYS = [
    "CALL;",
    "return CALL;",
    "if (next() % 2) return CALL;",
    "raise(SIGUSR1);",
    "alignas(64) static char text[64]; state += strlen((char *)memset(text, 'x', next() % 32));",
    "long pair[2] = {}; qsort(pair, 2, sizeof(long), compare);",
    "Guard guard; sigjmp_buf here; if (!sigsetjmp(here, 0)) { catcher = &here; CALL; CALL; }",
    "if (catcher) siglongjmp(*catcher, 1);",
]
WAYS_OF_EXCEPTIONS = [
    "Guard guard; can_throw = true; try { CALL; CALL; } catch (int) { state++; }",
    "Guard guard; try { CALL; } catch (int) { if (throws_left-- > 0) throw; }",
    "Guard guard; CALL;",
    "if (can_throw && throws_left-- > 0) throw 1;",
]


def random_functions(seed, throws):
    """The sources of the even functions, with the table of all, and of the odd ones."""
    chance = random.Random(seed)
    names = [f"f{index}" for index in range(FUNCTIONS)]
    ways = WAYS + WAYS_OF_EXCEPTIONS * throws
    # Each way occurs, as often as any other.
    chosen = (ways * FUNCTIONS)[:FUNCTIONS * STATEMENTS]
    chance.shuffle(chosen)

    def statement():
        text = chosen.pop()
        while "CALL" in text:
            text = text.replace("CALL", chance.choice([*names, *["functions[next() % FUNCTIONS]"] * 3]) + "()", 1)
        return f"if (next() % 3 && allowance-- > 0) {{ {text} }}"

    head = ['#include "random_calls.h"', *(f"FUNCTION void {name}();" for name in names)]
    bodies = ["\n".join([f"void {name}() {{", *(statement() for _ in range(STATEMENTS)), "}"]) for name in names]
    table = f"Function *const functions[] = {{ {', '.join(names)} }};"
    return "\n".join([*head, table, *bodies[::2], ""]), "\n".join([*head, *bodies[1::2], ""])
