#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *checked(void *pointer)
{
	if (!pointer) {
		fputs("sear: out of memory\n", stderr);
		abort();
	}
	return pointer;
}

void *must_alloc(size_t size)
{
	return checked(malloc(size ? size : 1));
}

void *must_zalloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *must_realloc(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

char *string_copy(const char *text)
{
	return checked(strdup(text));
}

char *string_copy_n(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *string_vformat(const char *format, va_list arguments)
{
	char *text = NULL;
	return checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = string_vformat(format, arguments);
	va_end(arguments);
	return text;
}

void prefer_huge_pages(void *start, size_t size)
{
	enum { HUGE_PAGE = 2 << 20 };
	size_t skipped = -(uintptr_t)start % HUGE_PAGE;
	if (size >= skipped + HUGE_PAGE)
		madvise((char *)start + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE,
			MADV_HUGEPAGE);
}
