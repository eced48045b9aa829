// Allocation that cannot return NULL: running out of memory aborts.
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
// The sign of a - b, for sort callbacks.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))

#define NEW(type) ((type *)must_zalloc(1, sizeof(type)))

NEVER_NULL void *must_alloc(size_t size);
NEVER_NULL void *must_zalloc(size_t count, size_t size);
NEVER_NULL void *must_realloc(void *old, size_t count, size_t size);
NEVER_NULL char *string_copy(const char *text);
NEVER_NULL char *string_copy_n(const char *text, size_t length);
NEVER_NULL PRINTF_LIKE(1) char *string_format(const char *format, ...);
NEVER_NULL char *string_vformat(const char *format, va_list arguments);

// A large block from malloc() then takes far fewer page faults. Returns `start`. The functions
// above do this themselves.
void *prefer_huge_pages(void *start, size_t size);
