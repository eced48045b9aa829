#include "hooks.h"

#include "libc.h"
#include "next.h"
#include "objects.h"
#include "ring.h"
#include "symbols.h"

WRAPPER(__cyg_profile_func_enter);
WRAPPER(__cyg_profile_func_exit);

// Whether a library of the program has hooks of its own. Those of the C library do nothing.
static bool passes_calls_on;
static __thread struct object *last_object;

static __attribute__((noinline)) uint32_t look_up_function(uintptr_t address)
{
	if (!channel_is_open())
		return TRACE_SKIPPED;
	struct object *object = objects_find_anew(address);
	uint32_t *number = object ? object_entry(object, FUNCTION_NUMBERS, address) : NULL;
	if (!number) {
		ADD(&control->events_without_ring, 1);
		return TRACE_SKIPPED;
	}
	last_object = object;
	if (!*number)
		*number = ring_ask(TRACE_ASK_FUNCTION, address) ?: TRACE_SKIPPED;
	return *number;
}

static inline void add_event(enum trace_kind kind, void *function, void *sp)
{
	uint32_t number = object_known_entry(last_object, FUNCTION_NUMBERS, (uintptr_t)function);
	if (!number)
		number = look_up_function((uintptr_t)function);
	if (number != TRACE_SKIPPED)
		ring_add(trace_code(kind, number), (uintptr_t)sp);
}

static __attribute__((noinline)) void add_and_pass_on(enum trace_kind kind, void *function,
						      void *call_site, void *sp)
{
	add_event(kind, function, sp);
	if (kind == TRACE_HOOK_ENTRY)
		NEXT(__cyg_profile_func_enter)(function, call_site);
	else
		NEXT(__cyg_profile_func_exit)(function, call_site);
}

static inline void run_hook(enum trace_kind kind, void *function, void *call_site, void *sp)
{
	if (__builtin_expect(passes_calls_on, false))
		add_and_pass_on(kind, function, call_site, sp);
	else
		add_event(kind, function, sp);
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
	run_hook(TRACE_HOOK_ENTRY, function, call_site, __builtin_dwarf_cfa());
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
	run_hook(__builtin_return_address(0) == call_site ? TRACE_HOOK_TAIL_EXIT : TRACE_HOOK_EXIT,
		 function, call_site, __builtin_dwarf_cfa());
}

void hooks_start(void)
{
	const struct link_map *holder =
		symbol_holder(libc_own_object()->l_next, "__cyg_profile_func_enter");
	passes_calls_on = holder && !is_libc(holder) && NEXT(__cyg_profile_func_exit);
}

static __attribute__((noinline)) void example_hook(void *function)
{
	add_event(TRACE_HOOK_ENTRY, function, __builtin_dwarf_cfa());
}

static void example_call(void *function)
{
	example_hook(function);
	example_hook(function);
}

void hooks_measure(void)
{
	if (control->hook_cost)
		return;
	uint32_t number = 1;
	struct object example = { .size = 1, .tables[FUNCTION_NUMBERS] = &number };
	last_object = &example;
	control->hook_cost = ring_measure(example_call, NULL);
	last_object = NULL;
}
