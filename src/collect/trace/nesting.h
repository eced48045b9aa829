// Turns one thread's entries and exits into calls that nest.
//
// An exception, a panic or a longjmp skips exits. The stack pointer shows it: a frame has ended
// once the thread is seen above it. Such an end gets the time of that sighting, and is marked as
// inferred.
#pragma once

#include "collect/trace/call_log.h"

struct open_call {
	int64_t height; // on the stack; a caller's is greater
	uint64_t start_ns;
	uint32_t function, sp;
	uint32_t context; // once it is logged
	bool is_resumed;
};

struct open_calls {
	struct open_call *items;
	size_t count, capacity;
};

struct nesting {
	struct call_log log;
	uint64_t min_duration_ns;
	struct open_calls open;
	size_t logged; // of the open calls; the others may yet turn out too short
	uint32_t root;
	uint64_t time_ns;
	uint32_t base_sp, signal_stack, signal_stack_size;
	uint64_t stray_exits;
};

// Takes an event whose number is a function's.
void nesting_add_any(struct nesting *nesting, enum trace_kind kind, uint32_t function, uint32_t sp);
void nesting_end_all(struct nesting *nesting, enum call_step step);
// Both take the open calls to another thread, or to a later time.
void nesting_save(const struct nesting *nesting, struct open_calls *out);
void nesting_resume(struct nesting *nesting, const struct open_calls *saved);
void nesting_release(struct nesting *nesting);

// Call it before each event. A signal handler or another CPU's clock can make times go back a
// little.
static inline void nesting_set_time(struct nesting *nesting, uint64_t time_ns)
{
	nesting->time_ns = MAX(nesting->time_ns, time_ns);
}

static inline int64_t nesting_height(const struct nesting *nesting, uint32_t sp)
{
	// Wherever a signal stack lies, its frames are inside all others.
	if (sp - nesting->signal_stack < nesting->signal_stack_size)
		return INT64_MIN + (sp - nesting->signal_stack);
	return (int32_t)(sp - nesting->base_sp);
}

// The same as nesting_add_any(), with the usual cases first.
static inline void nesting_add(struct nesting *nesting, enum trace_kind kind, uint32_t function,
			       uint32_t sp)
{
	size_t depth = nesting->open.count;
	if (depth > 1 && depth < nesting->open.capacity && !nesting->min_duration_ns) {
		struct open_call *top = &nesting->open.items[depth - 1];
		if (kind == TRACE_ENTRY || kind == TRACE_HOOK_ENTRY) {
			int64_t height = nesting_height(nesting, sp);
			if (height < top->height) {
				top[1] = (struct open_call){
					height, 0, function, sp,
					call_log_enter(&nesting->log, nesting->time_ns,
						       top->context, function, false)
				};
				nesting->logged = nesting->open.count = depth + 1;
				return;
			}
		} else if (top->function == function && top->sp == sp &&
			   kind != TRACE_HOOK_TAIL_EXIT) {
			nesting->logged = nesting->open.count = depth - 1;
			call_log_step(&nesting->log, nesting->time_ns,
				      kind == TRACE_TAIL_EXIT ? STEP_TAIL_CALL : STEP_RETURN,
				      top[-1].context);
			return;
		}
	}
	nesting_add_any(nesting, kind, function, sp);
}
