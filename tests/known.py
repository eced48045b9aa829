"""Recordings whose every number is known."""

from format_writer import CUT, INFERRED, Recording

HOSTILE = ["=1+1", "</text><script>alert(1)</script>]]>",
           'a,"b";c', "line\nbreak", "\033]0;title\007", "bad\udcff", "宽" * 90, "x" * 5000, "\u202eright"]


def save_known(sear, name="made.sear", **facts):
    made = Recording(**{"lost": 25, "rate_hz": 1000, "period_ns": 10**6, "exit_status": 0, "host": "alpha", **facts})
    app, libc = made.add("MODS", path="/bin/app"), made.add("MODS", path="/lib/libc.so")
    main, parse, peek = (made.function(app, name, "/src/app.c", line)
                         for name, line in [("main", 1), ("parse", 10), ("peek", 20)])
    in_main, in_parse = made.location((main, 2)), made.location((parse, 11))
    in_peek = made.location((parse, 12), (peek, 21))
    in_copy = made.location((made.function(libc, "copy"), 0))
    first, second = made.thread(11, "first", 11, "app"), made.thread(22, "second", 20, "helper")
    made.sample([in_main, in_parse, in_parse, in_parse], 40, first, ms=100)
    made.sample([in_main, in_peek], 30, first, ms=200)
    made.sample([in_main, in_parse, in_copy], 15, second, ms=300)
    made.sample([in_main, in_copy], 5, second, ms=400)
    made.sample([in_copy], 8, second, ms=500, end=CUT)
    made.sample([in_main], 2, second, ms=600, end=INFERRED)
    made.save(sear, name)


def with_functions(sear, names_by_symbol):
    made = Recording(argument="\033[2Jprogram")
    module = made.add("MODS", path="/lib/\033[31m.so")
    for symbol, name in names_by_symbol.items():
        made.sample([made.location((made.function(module, name, "/src/=a,b.c", 1, symbol), 1))])
    made.save(sear)
