// What the search for loops asks of an instruction set. A folder below this one implements each.
#pragma once

#include "base/cursor.h"
#include "collect/loops/data_flow.h"
#include "collect/loops/instruction_work.h"

struct executed;

// An entry leads to `base + (entry << shift)`.
struct jump_table {
	uint64_t address, base;
	uint32_t entry_count; // or 0 if the code does not tell
	uint8_t entry_size, shift;
	bool is_signed;
};

// A bit for each register of data_flow.h.
typedef unsigned __int128 register_set;
#define REGISTERS_FROM(first, count) ((((register_set)1 << (count)) - 1) << (first))

struct isa {
	// Decodes the first instruction of `code`. `flow` may be NULL. One that cannot be decoded
	// is unseen, and its flow is partial.
	struct instruction_work (*describe)(struct cursor code, uint64_t address,
					    struct data_flow *flow);
	// The table that an indirect jump goes through, or one at address 0. It may look at the
	// instructions from `first` on, which are of the same module.
	struct jump_table (*jump_table_of)(const struct isa *isa, const struct executed *first,
					   const struct executed *jump);

	// The calling convention. `arguments` has those that may be a time.
	uint8_t stack_pointer, frame_pointer, first_argument, second_argument;
	register_set arguments, results, kept_by_calls;
	// As in struct vector_use. Scalable vectors are taken to be neither.
	uint32_t argument_vectors, result_vectors;
};

// That of x86-64 needs Zydis, which only its own hosts have.
extern const struct isa isa_x86_64, isa_aarch64, isa_riscv64;

// NULL if there is none.
const struct isa *isa_of_host(void);
