// The instructions and calls of a count, decoded again from their files.
#pragma once

#include "collect/loops/components.h"
#include "collect/loops/counted.h"
#include "collect/loops/isa.h"
#include "recording/modelled.h"
#include "recording/reader.h"

struct executed {
	uint64_t address, runs, iterations;
	uint64_t lanes; // of all runs of a scalable instruction, whether on or off
	uint64_t calls; // the calls that entered a function at this instruction
	uint32_t module, location;
	uint32_t function; // a row of the recording; all parts of a split function share one
	uint32_t loop;	   // its place among the counted loops, plus one; 0 outside them
	struct instruction_work work;
	uint8_t bytes[15];
	uint8_t lane_widths;
	uint64_t traffic[TRAFFIC_COLUMN_COUNT];
};

// Says whether the flow is whole.
static inline bool executed_data_flow(const struct isa *isa, const struct executed *at,
				      struct data_flow *out)
{
	isa->describe(cursor_over(at->bytes, at->work.size), at->address, out);
	return !out->is_partial;
}

// Adds its work and its traffic.
void executed_add(const struct executed *at, uint64_t counts[LOOP_SUM_KINDS]);

// `site` and `callee` are instructions: 0 for the system, and for code that is left out.
struct executed_call {
	uint32_t site, callee;
	uint64_t calls, inclusive;
};

struct executed_code {
	const struct recording *rec;
	const struct isa *isa;
	bool has_traffic;
	ARRAY(struct executed) instructions; // from 1, by module and address
	uint32_t *by_location;
	ARRAY(struct executed_call) calls;
	struct links table_links; // where indirect jumps can lead, if a table tells
};

// Code that cannot be read is left out, with a note.
struct error *executed_code_load(const struct recording_file *file, struct executed_code *code,
				 struct string_list *notes);
void executed_code_release(struct executed_code *code);

// The instruction at that address in the module of `near`, or 0 if none ran there.
uint32_t executed_code_find(const struct executed_code *code, uint32_t near, uint64_t address);

static inline uint32_t executed_code_at_stack(const struct executed_code *code, uint64_t stack)
{
	return code->by_location[code->rec->stacks.items[stack].location];
}
