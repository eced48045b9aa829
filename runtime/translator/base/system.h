// What a C library would give. The translator has none, as the program owns the process's.
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

// From the folder under arch/ that the build chose.
#include <target.h>

// As AT_HWCAP and AT_HWCAP2 have them.
struct capabilities {
	uint64_t first, second;
};

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NS_PER_SECOND 1000000000L
#define HUGE_PAGE (2UL << 20)

#define SYSTEM_CALL_(number, a, b, c, d, e, f, ...) \
	system_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
// Returns the result, or an errno with a minus sign.
#define system_call(...) SYSTEM_CALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

static inline bool failed(long result)
{
	return (unsigned long)result >= (unsigned long)RESULT_RESTART;
}

// From AT_PAGESZ, before anything else.
extern uint64_t page_size;

static inline uint64_t page_down(uint64_t address)
{
	return address & -PAGE_SIZE;
}

static inline uint64_t page_up(uint64_t address)
{
	return page_down(address + PAGE_SIZE - 1);
}

// SplitMix64.
static inline uint64_t scramble(uint64_t number)
{
	number *= 0x9e3779b97f4a7c15UL;
	number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9UL;
	number = (number ^ number >> 27) * 0x94d049bb133111ebUL;
	return number ^ number >> 31;
}

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

// What follows the prefix, or NULL.
const char *text_after(const char *text, const char *prefix);
// Reads decimal digits, and moves past them.
uint64_t text_take_number(const char **text);
// Knows %s, %lu and %lx. What does not fit is dropped.
void text_vformat(char *out, size_t size, const char *format, __builtin_va_list arguments);
__attribute__((format(printf, 3, 4))) void text_format(char *out, size_t size, const char *format,
						       ...);
// The path of an open file, or "".
void descriptor_path(int fd, char *out, size_t size);

// Address space of the translator's own. The second maps it, zeroed and committed when touched.
void *own_address_range(size_t size);
void *own_memory(size_t size);
// Commits it in one go, which is cheaper than a fault for each page.
void own_memory_prepare(void *start, size_t size);

// One lock guards the code cache, the block tables and the map of the address space.
void translator_lock(void);
void translator_unlock(void);
