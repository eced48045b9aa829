// execl() and its kin, which take the words of a command as arguments. The one file of a runtime
// that stands in for execv(), execvp() and execve() includes this.
#pragma once

#include <alloca.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include "common/system.h"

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

EXPORTED int execl(const char *path, const char *first, ...)
{
	GATHER_WORDS(first);
	va_end(rest);
	return execv(path, words);
}

EXPORTED int execlp(const char *name, const char *first, ...)
{
	GATHER_WORDS(first);
	va_end(rest);
	return execvp(name, words);
}

EXPORTED int execle(const char *path, const char *first, ...)
{
	GATHER_WORDS(first);
	char **variables = va_arg(rest, char **);
	va_end(rest);
	return execve(path, words, variables);
}
