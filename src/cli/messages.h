// What sear says, apart from its reports.
#pragma once

#include "base/error.h"

// These print to standard error, with "sear: " in front. They wrap only on a terminal.
PRINTF_LIKE(1) void print_message(const char *format, ...);
void print_error(const struct error *err);
// One line on standard error, which is never wrapped.
PRINTF_LIKE(1) void print_plain(const char *format, ...);
// One line on standard output, for a script to read.
struct error *print_answer(const char *line);

// The text as one word of a command that a message suggests, owned by the caller.
NEVER_NULL char *shell_word(const char *text);
