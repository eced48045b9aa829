// For those who stand in for execl() and its kin, which take the words of a command as arguments.
#pragma once

#include <alloca.h>
#include <stdarg.h>
#include <stddef.h>

// Declares `words`, and leaves `rest` behind the NULL that ends them.
#define GATHER_WORDS(first)                                  \
	va_list rest;                                        \
	size_t count = 1;                                    \
	va_start(rest, first);                               \
	while (va_arg(rest, char *))                         \
		count++;                                     \
	va_end(rest);                                        \
	char **words = alloca((count + 1) * sizeof(*words)); \
	words[0] = (char *)(first);                          \
	va_start(rest, first);                               \
	for (size_t i = 1; i <= count; i++)                  \
	words[i] = va_arg(rest, char *)
