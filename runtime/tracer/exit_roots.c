#include "exit_roots.h"

#include <pthread.h>
#include <unwind.h>

#include "libc.h"
#include "moves.h"
#include "ring.h"
#include "wire/allocators.h"

// The DWARF numbers of the registers that a call preserves.
#if defined(__x86_64__)
static const uint8_t preserved[] = { 3, 6, 12, 13, 14, 15 };
#elif defined(__aarch64__)
static const uint8_t preserved[] = { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29 };
#else
static const uint8_t preserved[] = { 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27 };
#endif

static uintptr_t first_thread;
static long first_process;

void exit_roots_start(void)
{
	first_thread = LIBC(pthread_self)();
	first_process = system_call(SYS_getpid);
}

struct search {
	struct exit_roots roots;
	uintptr_t exit_function;
	bool is_past_exit;
};

// The frames of exit() itself are left out. Their unused slots hold stale pointers from earlier
// calls, which would hide leaks.
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
	struct search *search = argument;
	if (search->is_past_exit || !search->roots.sp) {
		search->roots.sp = _Unwind_GetCFA(context);
		for (size_t i = 0; i < sizeof(preserved); i++)
			search->roots.registers[i] = _Unwind_GetGR(context, preserved[i]);
	}
	if (search->is_past_exit)
		return _URC_END_OF_STACK;
	search->is_past_exit = _Unwind_GetRegionStart(context) == search->exit_function;
	return _URC_NO_REASON;
}

void exit_roots_send(void)
{
	void (*get_tls_size)(size_t *, size_t *) = libc_find("_dl_get_tls_static_info");
	const uint32_t *descriptor_size = libc_find("_thread_db_sizeof_pthread");
	if (!get_tls_size || !channel_is_open())
		return;
	// The static TLS lies below the thread's descriptor on x86-64, and above it elsewhere.
	enum { USUAL_DESCRIPTOR_SIZE = 2304 };
	size_t own_size = descriptor_size ? *descriptor_size : USUAL_DESCRIPTOR_SIZE;
	size_t tls_size, alignment;
	get_tls_size(&tls_size, &alignment);
	struct search search = { .exit_function = (uintptr_t)libc_find("exit") };
#if defined(__x86_64__)
	search.roots.first_tls_start = first_thread + own_size - tls_size;
	search.roots.first_tls_size = tls_size;
#else
	search.roots.first_tls_start = first_thread;
	search.roots.first_tls_size = own_size + tls_size;
#endif
	_Unwind_Backtrace(visit_frame, &search);
	if (!search.roots.sp)
		return;
	// A forked child is not searched, and its parent's moves never end in it.
	bool is_forked = system_call(SYS_getpid) != first_process;
	uint64_t answer[2], mask = signals_block();
	if (is_forked || moves_pause())
		ring_ask_with(TRACE_ASK_LEAKS, 0, &search.roots, sizeof(search.roots), answer);
	if (!is_forked)
		moves_resume();
	signals_set_mask(mask);
}
