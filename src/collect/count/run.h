// What the threads that follow one counted run share. `lock` guards the recording and all below it.
#pragma once

#include <pthread.h>

#include "collect/common/run_facts.h"
#include "collect/count/counter.h"
#include "collect/translator/code_image.h"
#include "recording/stack_builder.h"
#include "recording/writer.h"
#include "unwind/code_files.h"

struct run_module {
	struct code_file *file;
	bool knows_region;
	struct map region_entries; // by address
};

struct run {
	const struct counter_options *options;
	struct wire_header *header;
	uint64_t start_ns;
	struct checkpoints *checkpoints; // or NULL
	_Atomic bool dropped_contexts;	 // as some thread had too many

	pthread_mutex_t lock;
	struct recording *rec;
	struct writer *writer;
	struct stack_builder stacks;
	struct code_files files;
	ARRAY(struct run_module) modules; // as the shared memory numbers them
	struct intern_table region_names;
	ARRAY(uint64_t) region_instructions; // by name
	uint32_t other_calls_module;
	uint64_t total, branches, unmatched_returns, in_other_calls;
	bool entered_region;
	uint32_t survivors;
};

// run_finish() releases it.
void run_init(struct run *run, const struct counter_options *options, struct recording *rec);

// These take the lock.
void run_open_module(struct run *run, uint32_t module);
// Whether this is the entry of a function that --region names.
bool run_region_starts_at(struct run *run, code_place entry);

// These need it.
text_id wire_thread_name(struct recording *rec, const struct wire_thread *wire);
struct location run_location(struct run *run, code_place place);
uint32_t run_location_id(struct run *run, code_place place);
// Where the cost of contexts that were too small or too deep to keep is shown.
struct location run_other_calls(struct run *run);

// Names the locations, and lets go of the files.
void run_finish(struct run *run);
