// What sear says, apart from its reports.
#pragma once

#include "base/error.h"

// These print one line to standard error, with and without "sear: " before it.
PRINTF_LIKE(1) void print_message(const char *format, ...);
PRINTF_LIKE(1) void print_plain(const char *format, ...);
void print_error(const struct error *err);
// One line on standard output, for a script to read.
struct error *print_answer(const char *line);

// The text as one word of a command that a message suggests, owned by the caller.
NEVER_NULL char *shell_word(const char *text);
