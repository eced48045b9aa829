#include "own_stack.h"

#include <pthread.h>
#include <sys/resource.h>

#include "common/system.h"
#include "libc.h"

#define MAX_STACK_SIZE (UINT64_C(1) << 33)

enum { LEAST_PAGE_SIZE = 4096, MAX_FIRST_SIZE = 1 << 30 };

static pthread_t (*current_thread)(void);
static pthread_t first_thread;
static uint64_t first_range[2];
static size_t descriptor_words;

void own_stack_start(const void *top)
{
	current_thread = LIBC(pthread_self);
	first_thread = current_thread();
	struct rlimit limit = { 0 };
	system_call(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
	first_range[1] = limit.rlim_cur < MAX_FIRST_SIZE ? limit.rlim_cur : MAX_FIRST_SIZE;
	first_range[0] = (uintptr_t)top - first_range[1];
	const uint32_t *size = libc_find("_thread_db_sizeof_pthread"); // meant for debuggers
	descriptor_words = size ? *size / sizeof(uint64_t) : 0;
}

// pthread_getattr_np() takes locks and allocates, so this searches the thread's descriptor for the
// two neighbouring words that it reads: the start and the size of a block that holds both the stack
// and the descriptor.
enum trace_stack_kind own_stack_find(uint64_t range[2])
{
	pthread_t thread = current_thread();
	if (thread == first_thread) {
		range[0] = first_range[0];
		range[1] = first_range[1];
		return TRACE_GROWING_STACK;
	}
	const uint64_t *words = (const uint64_t *)thread;
	range[0] = range[1] = 0;
	for (size_t i = 0; i + 1 < descriptor_words && !range[1]; i++)
		if (words[i] && words[i] % LEAST_PAGE_SIZE == 0 && words[i] < thread &&
		    thread - words[i] < words[i + 1] && words[i + 1] < MAX_STACK_SIZE &&
		    thread - words[i] >= LEAST_PAGE_SIZE) {
			range[0] = words[i];
			range[1] = thread - words[i];
		}
	return TRACE_FIXED_STACK;
}
