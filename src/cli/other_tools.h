// What to type instead of a command or flag of perf, samply, callgrind or uftrace.
#pragma once

// `command` is "" to ask about a command. `word` has no dashes. NULL if it is no word of theirs.
const char *advice_for_other_tools_word(const char *command, const char *word);
