// Builds a count recording from what callgrind files say.
#pragma once

#include "import/import.h"

enum { MAX_EVENTS = 32 };

struct callgrind_position {
	uint64_t address, line;
};

// Callgrind names the activations of a function inside itself f'2, f'3 and so on.
struct activation {
	uint32_t function;
	bool is_nested;
};

struct callgrind_place {
	struct activation in;
	text_id file;
	struct callgrind_position position;
};

struct callgrind_sums {
	uint64_t totals[MAX_EVENTS]; // of the outermost activations
	uint32_t location;
	bool is_called;
};

struct callgrind_model {
	struct recording *rec;
	size_t event_count;
	text_id events; // their names, in the order of the columns
	uint32_t thread;
	uint64_t mtime_ns; // of the file; a newer binary is not the one that ran
	struct map module_of, process_of, thread_of;
	struct intern_table functions, frames, locations; // their ids are the rows
	ARRAY(struct callgrind_sums) sums;   // by function, since the thread last changed
	ARRAY(uint64_t) instructions, edges; // rows, back to back
	// Some writers give calls a cost in the first event only.
	bool calls_have_events;
	// The number of each row, from 1. Each part of a long run adds to the same rows.
	struct map instruction_rows;
	struct intern_table edge_rows;
};

static inline struct callgrind_model callgrind_model_init(struct recording *rec)
{
	return (struct callgrind_model){ rec };
}

// Both ids are 0 if the file gives none.
void callgrind_model_enter_thread(struct callgrind_model *model, uint32_t pid, uint32_t number,
				  text_id name);
struct activation callgrind_model_function(struct callgrind_model *model, text_id object,
					   text_id file, text_id name);
void callgrind_model_add_cost(struct callgrind_model *model, struct callgrind_place place,
			      const uint64_t *costs);
void callgrind_model_add_calls(struct callgrind_model *model, struct callgrind_place site,
			       struct callgrind_place callee, uint64_t calls,
			       const uint64_t *costs);
struct error *callgrind_model_write(struct callgrind_model *model, struct output *out);
void callgrind_model_release(struct callgrind_model *model);
