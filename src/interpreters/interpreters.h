// The sampler's side of interpreters: finds the processes that have one, and calls its hooks.
#pragma once

#include "interpreters/interpreter.h"
#include "symbols/jit_symbols.h"
#include "unwind/tasks.h"

struct interpreter_library {
	const struct interpreter *interpreter; // NULL if the module holds none
	void *library;
	bool was_checked;
};

struct interpreter_search {
	struct interpreted_process *found;
	size_t module_count, mapping_count; // when it was last searched
};

// A zeroed one is ready.
struct interpreters {
	ARRAY(struct interpreter_library) libraries; // by module
	ARRAY(struct interpreter_search) processes;  // by row
	struct interpreted_modules modules;
	struct frame_registers registers; // for the walks of such processes
};

// The process of this thread if a stack has led into an interpreter that it maps, or else NULL.
// The result lasts until interpreters_release().
const struct interpreted_process *interpreters_find(struct interpreters *interpreters,
						    struct tasks *tasks, uint32_t thread);
// Any thread may call this, while the sampled one stands still.
void interpreters_probe(const struct interpreted_process *process,
			const struct probed_thread *thread, struct findings *out);
// Changes a walk that has kept its registers. Without `findings`, it probes the thread if that is
// stopped. Returns whether a probe gave any frame.
bool interpreters_rewrite(const struct interpreted_process *process,
			  const struct registers *registers, struct stack_memory *stack,
			  const struct findings *findings, struct walk *walk);
// Adds notes, and lends the names to `by_module` until the release.
void interpreters_finish(struct interpreters *interpreters, struct recording *rec,
			 struct jit_symbols *by_module);
void interpreters_release(struct interpreters *interpreters);
