// The runtime's own copies of string functions, hidden from the program. libc.h says why the
// runtime cannot import them.
#include <stddef.h>
#include <stdint.h>

#define HIDDEN __attribute__((visibility("hidden")))

HIDDEN void *memcpy(void *restrict to, const void *restrict from, size_t size);
HIDDEN void *memmove(void *to, const void *from, size_t size);
HIDDEN void *memset(void *to, int byte, size_t size);
HIDDEN int memcmp(const void *left, const void *right, size_t size);
HIDDEN size_t strlen(const char *text);
HIDDEN int strncmp(const char *left, const char *right, size_t size);
HIDDEN int strcmp(const char *left, const char *right);
HIDDEN char *strchr(const char *text, int letter);

// GCC's unwinder copies and clears hundreds of bytes for each frame, so these two go by words.
typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	size_t done = 0;
	for (; size - done >= sizeof(any_word); done += sizeof(any_word))
		*(any_word *)((char *)to + done) = *(const any_word *)((const char *)from + done);
	for (; done < size; done++)
		((char *)to)[done] = ((const char *)from)[done];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	size_t done = 0;
	for (; size - done >= sizeof(any_word); done += sizeof(any_word))
		*(any_word *)((char *)to + done) = (uint8_t)byte * (UINT64_MAX / UINT8_MAX);
	for (; done < size; done++)
		((char *)to)[done] = (char)byte;
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	for (size_t done = 0; done < size; done++) {
		size_t at = (uintptr_t)to < (uintptr_t)from ? done : size - 1 - done;
		((char *)to)[at] = ((const char *)from)[at];
	}
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	int difference = 0;
	for (size_t i = 0; i < size && !difference; i++)
		difference = ((const uint8_t *)left)[i] - ((const uint8_t *)right)[i];
	return difference;
}

size_t strlen(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}

int strncmp(const char *left, const char *right, size_t size)
{
	for (; size && *left && *left == *right; size--)
		left++, right++;
	return size ? (uint8_t)*left - (uint8_t)*right : 0;
}

int strcmp(const char *left, const char *right)
{
	return strncmp(left, right, SIZE_MAX);
}

char *strchr(const char *text, int letter)
{
	while (*text && *text != (char)letter)
		text++;
	return *text == (char)letter ? (char *)text : NULL;
}
