// The state of one trace. One thread does all the work.
#pragma once

#include "collect/trace/code.h"
#include "collect/trace/heap_log.h"
#include "collect/trace/shadow_stack.h"
#include "collect/trace/tick_clock.h"
#include "collect/trace/tracer.h"

struct traced_process {
	struct loaded_objects objects; // kept after its end, for children that report late
	uint32_t main_thread;
	uint64_t seen_ns, exit_ns; // when it last was alive, and when it called exit()
	uint64_t last_event_ns;	   // of the threads that have ended
	bool has_ended, is_forked;
	bool runs_on; // untraced: after the end of the trace, or under a seccomp filter
};

struct traced_thread {
	uint32_t row, process, slot;
	char *ring;
	uint64_t position, cleared; // how far the ring was read, and how far its pages were freed
	uint64_t seen_ns;
	bool ignores_calls;
	bool is_closed; // all its calls are logged
	struct shadow_stack shadow;
	// The stack that the thread started on, in the units of an event's `sp`. The size is 0 if
	// unknown.
	uint32_t own_start, own_size, own_growth;
	// The calls on that stack, saved while the thread is on another one.
	struct shadow_frames own_calls;
	ARRAY(uint32_t)
	heap_stack; // of its last allocation: the stack at each depth, from the root
	uint8_t heap_stack_serial;
	bool came_by_swapcontext; // whether swapcontext() brought it to its current stack
};

struct session {
	const struct tracer_options *options;
	struct recording *rec;
	struct writer *writer;
	struct shared_memory *memory;
	const char *command;
	bool preload_suits_i386;
	struct tick_clock clock;
	struct traced_code code;
	struct call_tree calls;
	struct heap_log heap;
	struct recent_caller *recent_callers; // see heap_stacks.c
	uint32_t recent_callers_unloads;      // the value of `unloads` for which they hold
	uint32_t unloads; // of code, whose addresses may then come to mean other code

	ARRAY(struct traced_process) processes; // by row
	ARRAY(uint32_t) live_processes;
	struct map process_by_pid;
	ARRAY(struct traced_thread *) threads; // by slot; NULL if it is free
	// Shadow stacks that were saved at a fork or a change of coroutine.
	ARRAY(struct shadow_frames) saved_calls;
	struct map saved_by_token;    // an index, plus one
	struct map untraced_programs; // by name

	uint64_t unfilled_events, stray_exits, unsure_switches;
};
