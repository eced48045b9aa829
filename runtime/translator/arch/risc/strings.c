// The string functions that the compiler calls. The build keeps it from turning each back into a
// call of itself.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *memmove(void *to, const void *from, size_t size);
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *a, const void *b, size_t size);
size_t strlen(const char *text);
int strcmp(const char *a, const char *b);

typedef uint64_t __attribute__((may_alias)) word;

// Some CPUs trap on a word that is not aligned.
static bool are_words(const void *a, const void *b, size_t size)
{
	return ((uintptr_t)a | (uintptr_t)b | size) % sizeof(word) == 0;
}

void *memmove(void *to, const void *from, size_t size)
{
	bool is_backwards = (uintptr_t)to - (uintptr_t)from < size;
	size_t step = are_words(to, from, size) ? sizeof(word) : 1;
	for (size_t done = 0; done < size; done += step) {
		size_t at = is_backwards ? size - step - done : done;
		if (step == 1)
			((char *)to)[at] = ((const char *)from)[at];
		else
			*(word *)((char *)to + at) = *(const word *)((const char *)from + at);
	}
	return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
	return memmove(to, from, size);
}

void *memset(void *to, int byte, size_t size)
{
	if (!byte && are_words(to, to, size))
		for (size_t i = 0; i < size / sizeof(word); i++)
			((word *)to)[i] = 0;
	else
		for (size_t i = 0; i < size; i++)
			((char *)to)[i] = (char)byte;
	return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
	const unsigned char *left = a, *right = b;
	for (size_t i = 0; i < size; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}

int strcmp(const char *a, const char *b)
{
	return memcmp(a, b, strlen(a) + 1);
}
