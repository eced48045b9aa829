// One counted run: its shared memory, its files of code, and the sums of its threads.
#pragma once

#include "collect/common/run_facts.h"
#include "collect/count/counter.h"
#include "collect/translator/modules.h"
#include "collect/translator/threads.h"
#include "recording/modelled.h"
#include "recording/stack_builder.h"
#include "recording/writer.h"

// The error of a sampled tree is stated as so many of these.
#define STANDARD_ERRORS 3.5

struct run {
	const struct counter_options *options;
	struct wire_header *header;
	uint64_t start_ns;
	struct checkpoints *checkpoints; // or NULL

	struct recording *rec;
	struct writer *writer;
	struct stack_builder stacks;
	struct translated_modules modules;
	struct map entry_ids; // the locations of functions, by place
	struct intern_table region_names;
	ARRAY(uint64_t) region_instructions; // by name
	uint32_t other_calls_module;
	uint64_t total, branches, unmatched_returns, in_other_calls;
	// Of sampled trees: the cost that was shared out by samples, and the variance of any part
	// of it.
	uint64_t shared_out;
	double variance;
	uint64_t simulation_ns;
	uint32_t cut_simulations; // threads that were killed before they had simulated their logs
	bool entered_region;
	uint32_t survivors;
};

// run_finish() releases it.
void run_init(struct run *run, const struct counter_options *options, struct recording *rec);

// Opens the files that the program has loaded since the last call, and lists the functions in them
// that --region names.
void run_open_modules(struct run *run);

struct location run_location(struct run *run, code_place place);
uint32_t run_location_id(struct run *run, code_place place);
// The same for the entry of a function. Those are few and often asked for.
uint32_t run_entry_id(struct run *run, code_place entry);
// Where the cost of contexts that were too small or too deep to keep is shown.
struct location run_other_calls(struct run *run);

// Names the locations, and lets go of the files.
void run_finish(struct run *run);
