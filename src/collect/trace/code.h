// The files that traced processes have loaded, and the numbers of their functions.
#pragma once

#include "collect/trace/shared_memory.h"
#include "collect/trace/trigger.h"
#include "recording/recording.h"
#include "unwind/rules.h"

struct traced_file {
	char *path;
	struct binary *binary;	  // NULL if it cannot be read
	uint32_t module;	  // 0 until something refers to it
	struct rule_table *rules; // once a stack leads into it
	struct traceable traceable;
	bool knows_all_functions;
	struct map number_at; // by address
	uint64_t plan_offset, plan_steps;
	uint64_t detour_offset, detour_count;
};

struct numbered_function {
	struct traced_file *file;
	uint64_t address;
	uint32_t location; // 0 until it is called
};

struct traced_code {
	struct recording *rec;
	struct shared_memory *memory;
	const struct function_filter *filter;
	bool traces_heap;
	ARRAY(struct traced_file *) files;
	struct intern_table identities; // an id is an index into `files`
	ARRAY(struct numbered_function) functions;
	uint64_t instrumented_functions, kept_functions;
};

static inline struct traced_code traced_code_init(struct recording *rec,
						  struct shared_memory *memory,
						  const struct function_filter *filter,
						  bool traces_heap)
{
	return (struct traced_code){ rec, memory, filter, traces_heap };
}

struct loaded_object {
	uint64_t start, end, bias;
	struct traced_file *file;
};

struct loaded_objects {
	struct loaded_object *items;
	size_t count, capacity;
};

// Adds a note on something that the tracer cannot see. If the trace ends with no allocation, the
// first such note stands in place of an empty heap.
void code_note_unseen(struct traced_code *code, const char *note);

// Returns the file that a TRACE_ASK_LOAD request names, with its plan of what to patch.
struct traced_file *code_load(struct traced_code *code, const struct trace_mailbox *request);
// Returns the number of the function at this address, or TRACE_SKIPPED if it is not traced. That of
// a trigger includes TRACE_IS_TRIGGER.
uint32_t code_number_function(struct traced_code *code, const struct loaded_objects *objects,
			      uint64_t address);
// The offset of the detours of the object at this address, or 0.
uint64_t code_detours(const struct loaded_objects *objects, uint64_t address);
union trace_rule code_caller_rule(const struct loaded_objects *objects, uint64_t address);
// A call tree's `locate`, with a struct traced_code as its context.
uint32_t code_function_location(void *context, uint32_t number);
struct location code_locate(struct traced_code *code, const struct loaded_objects *objects,
			    uint64_t address);

void code_search_trigger(struct traced_code *code, struct trigger_search *search);

// Releases everything but the binaries, which it returns in an array with an entry for each module.
struct binary **code_finish(struct traced_code *code);
