#include "translator/base/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "translator/base/shared.h"

uint64_t page_size;

const char *text_after(const char *text, const char *prefix)
{
	for (; *prefix; prefix++, text++)
		if (*text != *prefix)
			return NULL;
	return text;
}

uint64_t text_take_number(const char **text)
{
	uint64_t number = 0;
	for (; **text >= '0' && **text <= '9'; ++*text)
		number = number * 10 + (**text - '0');
	return number;
}

static const char *digits_before(char *end, uint64_t number, unsigned base)
{
	*end = '\0';
	do
		*--end = "0123456789abcdef"[number % base];
	while (number /= base);
	return end;
}

void text_vformat(char *out, size_t size, const char *format, va_list arguments)
{
	const char *end = out + size - 1;
	for (; *format; format++) {
		char digits[24] = { *format };
		const char *piece = digits;
		if (*format == '%' && *++format == 's')
			piece = va_arg(arguments, const char *);
		else if (digits[0] == '%')
			piece = digits_before(&digits[sizeof(digits) - 1],
					      va_arg(arguments, uint64_t),
					      *++format == 'x' ? 16 : 10);
		while (*piece && out < end)
			*out++ = *piece++;
	}
	*out = '\0';
}

void text_format(char *out, size_t size, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	text_vformat(out, size, format, arguments);
	va_end(arguments);
}

void descriptor_path(int fd, char *out, size_t size)
{
	char link[48];
	text_format(link, sizeof(link), "/proc/thread-self/fd/%lu", (uint64_t)fd);
	long length = system_call(SYS_readlinkat, AT_FDCWD, link, out, size - 1);
	out[MAX(length, 0)] = '\0';
}

void *own_address_range(size_t size)
{
	static _Atomic uint64_t next = OWN_HEAP_START;
	size = (size + HUGE_PAGE) & -(size_t)HUGE_PAGE;
	uint64_t start = atomic_fetch_add(&next, size);
	if (start + size > FAR_CACHE_START)
		refuse("it loads more code than the translator has room for");
	return (void *)start;
}

void *own_memory(size_t size)
{
	long start = system_call(SYS_mmap, own_address_range(size), size, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1);
	if (failed(start))
		refuse(OUT_OF_MEMORY);
	// Arrays fill from their start, and a small program never gets past the first huge page.
	if (size > HUGE_PAGE)
		system_call(SYS_madvise, start + HUGE_PAGE, size - HUGE_PAGE, MADV_HUGEPAGE);
	return (void *)start;
}

void own_memory_prepare(void *start, size_t size)
{
	enum { POPULATE_FOR_WRITING = 23 };
	if (size >= HUGE_PAGE)
		system_call(SYS_madvise, start, size, MADV_HUGEPAGE);
	system_call(SYS_madvise, start, size, POPULATE_FOR_WRITING);
}

enum { UNLOCKED, LOCKED, AWAITED };
static _Atomic uint32_t lock_state;

void translator_lock(void)
{
	uint32_t expected = UNLOCKED;
	if (atomic_compare_exchange_strong(&lock_state, &expected, LOCKED))
		return;
	while (atomic_exchange(&lock_state, AWAITED) != UNLOCKED)
		system_call(SYS_futex, &lock_state, FUTEX_WAIT_PRIVATE, AWAITED);
}

void translator_unlock(void)
{
	if (atomic_exchange(&lock_state, UNLOCKED) == AWAITED)
		system_call(SYS_futex, &lock_state, FUTEX_WAKE_PRIVATE, 1);
}
