// Turns one thread's entries and exits into calls that nest.
//
// An exception or a panic skips exits. The stack pointer shows it: a frame has ended once the
// thread is seen above it. Such an end gets the time of that sighting, and is marked as inferred.
// So is the end of a call that a longjmp skips, which the runtime announces.
#pragma once

#include "collect/trace/call_log.h"
#include "collect/trace/tick_clock.h"

struct shadow_frame {
	int64_t height;	   // on the stack; a caller's is greater
	uint64_t start_ns; // this and `is_resumed` matter only until it is logged
	uint32_t function, sp;
	uint32_t context; // once it is logged
	bool is_resumed;
};

struct shadow_frames {
	struct shadow_frame *items;
	size_t count, capacity;
	uint32_t root; // set only in a saved copy
};

// A call that lies no further than this from the last one is on the same stack.
enum { NEAR_WORDS = 8192 >> TRACE_SP_SHIFT };

// All three are in the units of an event's `sp`.
struct stack_bounds {
	uint32_t base, signal_start, signal_size;
};

static inline bool is_on_signal_stack(struct stack_bounds bounds, uint32_t sp)
{
	return sp - bounds.signal_start < bounds.signal_size;
}

struct shadow_stack {
	struct call_log log;
	uint64_t min_duration_ns;
	struct shadow_frames open;
	size_t logged; // how many open calls are logged; the others may yet turn out too short
	uint32_t root;
	uint64_t time_ns;
	struct stack_bounds bounds;
	uint64_t stray_exits;
};

// Takes the entry or the exit of a function.
void shadow_stack_add(struct shadow_stack *shadow, enum trace_kind kind, uint32_t function,
		      uint32_t sp);
// A fast path for shadow_stack_add(). It takes events of one lap of a ring, and stops at the first
// that is no ordinary call or return. Returns how many it took.
size_t shadow_stack_add_ordinary(struct shadow_stack *shadow, const struct trace_event *events,
				 size_t count, uint32_t lap, struct tick_clock clock);
// For the translator, which knows its frames: an entry that counts as no call, and the end of all
// calls at this height and below.
void shadow_stack_add_resumed(struct shadow_stack *shadow, uint32_t function, uint32_t sp);
void shadow_stack_end_from(struct shadow_stack *shadow, uint32_t sp, enum call_step step);
// Events are missing here, so later calls stand under a cut stack.
void shadow_stack_lose_callers(struct shadow_stack *shadow);
// Between these two, nothing is logged. The calls that are then open go on as if resumed. The first
// returns the minimal duration, which the second needs.
uint64_t shadow_stack_mute(struct shadow_stack *shadow);
void shadow_stack_unmute(struct shadow_stack *shadow, uint64_t min_duration_ns);
// Ends the calls that a longjmp to this stack pointer skips.
void shadow_stack_jump(struct shadow_stack *shadow, uint32_t sp);
void shadow_stack_end_all(struct shadow_stack *shadow, enum call_step step);
// These two save the open calls, and resume them later or on another thread.
void shadow_stack_save(const struct shadow_stack *shadow, struct shadow_frames *out);
void shadow_stack_resume(struct shadow_stack *shadow, const struct shadow_frames *saved);
void shadow_stack_release(struct shadow_stack *shadow);

// Call it before each event. A signal handler or another CPU's clock can make times go back a
// little.
static inline void shadow_stack_set_time(struct shadow_stack *shadow, uint64_t time_ns)
{
	shadow->time_ns = MAX(shadow->time_ns, time_ns);
}
