// Follows the paths through machine code from one instruction on, without running it. Registers
// and stack slots are tracked in terms of what the registers held at that instruction.
#pragma once

#include "arch/arch.h"
#include "base/array.h"
#include "base/map.h"

struct code_bytes {
	uint64_t address;
	const uint8_t *bytes;
	size_t size;
};

struct path_value {
	enum __attribute__((packed)) {
		VALUE_UNKNOWN,
		VALUE_REGISTER, // what `base` held at the start, plus `offset`
		VALUE_MEMORY,	// what lay at that address at the start
	} kind;
	uint8_t base;
	int32_t offset;
};

struct path_store {
	struct path_value address, value;
};

enum { PATH_MAX_STORES = 24 };

// The state before the instruction at `address`.
struct path {
	uint64_t address;
	struct path_value registers[EFFECT_REGISTERS];
	struct path_store stores[PATH_MAX_STORES]; // oldest first
	uint8_t store_count;
	// A call may never return, and then what follows it belongs to other code.
	bool passed_call;
	// The ABI aligns the stack to 16 bytes at calls. Bit N is set if the path made a call with
	// the stack pointer N bytes above where it was at the start, modulo 16.
	uint16_t call_alignments;
};

// Paths that pass no call come first. Each instruction is visited once.
struct code_paths {
	const struct arch *arch;
	struct code_bytes code;
	size_t steps_left;
	struct path path;     // the current one
	struct effect effect; // of its instruction
	// Two paths met with different stack pointers, as in a loop that pushes.
	bool sp_varies;

	bool has_current;
	ARRAY(struct path) waiting[2]; // by passed_call
	struct map visits;	       // by address: an index into `visited_sp`, plus one
	ARRAY(struct path_value) visited_sp;
};

// With `after_call`, the instruction is one that a call in progress would return to.
void code_paths_start(struct code_paths *paths, const struct arch *arch, struct code_bytes code,
		      uint64_t address, bool after_call);
// Moves on to the next instruction of some path. False if none is left, or after too many.
bool code_paths_next(struct code_paths *paths);
void code_paths_release(struct code_paths *paths);

struct path_value path_load(const struct path *path, struct path_value address);

static inline bool path_values_equal(struct path_value a, struct path_value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}
