// A function that can fail returns `struct error *`, NULL on success. The caller owns it.
#pragma once

#include "base/cleanup.h"
#include "base/memory.h"

struct error {
	char *message;
	char *advice; // the remedy, or NULL
	int os_code;  // the errno behind it, or 0
};

NEVER_NULL PRINTF_LIKE(1) struct error *error_new(const char *format, ...);
// Appends the system's text for `os_code`.
NEVER_NULL PRINTF_LIKE(2) struct error *error_os(int os_code, const char *format, ...);
// Both return `err`, with context put in front or with its advice replaced.
NEVER_NULL PRINTF_LIKE(2) struct error *error_wrap(struct error *err, const char *format, ...);
NEVER_NULL PRINTF_LIKE(2) struct error *error_advise(struct error *err, const char *format, ...);
void error_free(struct error *err);
DEFINE_DROP(error)
