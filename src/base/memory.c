#include "base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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
	return prefer_huge_pages(checked(malloc(size ? size : 1)), size);
}

void *must_zalloc(size_t count, size_t size)
{
	return prefer_huge_pages(checked(calloc(count ? count : 1, size)), count * size);
}

void *must_realloc(void *old, size_t count, size_t size)
{
	return prefer_huge_pages(checked(reallocarray(old, count ? count : 1, size)), count * size);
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

// The advice covers the whole block, as realloc() must copy one whose mapping was split.
void *prefer_huge_pages(void *start, size_t size)
{
	enum { LEAST_SIZE = 4 << 20 };
	if (size >= LEAST_SIZE) {
		size_t before = (uintptr_t)start % getpagesize();
		madvise((char *)start - before, before + malloc_usable_size(start), MADV_HUGEPAGE);
	}
	return start;
}
