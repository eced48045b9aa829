// How to find the caller from each address of one binary. libdw is asked once for an address;
// nearly all answers fit a flat rule that needs no evaluator.
#pragma once

#include "base/map.h"
#include "elf/binary.h"
#include "elf/go_table.h"
#include "elf/plt.h"

enum rule_kind {
	RULE_NONE, // no unwind data
	RULE_ROOT,
	RULE_FLAT,
	RULE_GENERAL,
	RULE_STACK_SWITCH,  // the caller is on another stack, and nothing says where
	RULE_SIGNAL_RETURN, // the kernel has put all registers on the stack
};

enum { RULE_MAX_SAVED = 12 };

struct rule {
	uint8_t kind;
	bool is_signal_frame;
	// RULE_FLAT: the frame address (CFA) is a register plus an offset, and the return address
	// and other saved registers lie at offsets from it.
	uint8_t cfa_register, saved_count;
	uint8_t return_register; // the register that still holds the return address, or 0
	// Only in rules that were read from the code: whether this one holds only if it gives a CFA
	// that the ABI allows, and a bit for each register whose earlier value cannot be found.
	bool needs_aligned_cfa;
	uint16_t lost_registers;
	int32_t cfa_offset;
	union {
		struct {
			int32_t return_offset;
			int16_t saved_offsets[RULE_MAX_SAVED];
			uint8_t saved_registers[RULE_MAX_SAVED];
		};
		Dwarf_Frame *frame; // RULE_GENERAL
	};
};

struct rule_table {
	struct binary *binary; // borrowed
	Dwarf_CFI *eh_frame;
	struct plt_sections plt;
	bool has_go;
	struct go_table go;
	struct map by_address; // an index into `rules`, plus one
	ARRAY(struct rule) rules;
};

// NULL if the binary's architecture has no description.
struct rule_table *rule_table_new(struct binary *binary);
void rule_table_free(struct rule_table *table);

// The result is valid until the next call.
const struct rule *rule_table_find(struct rule_table *table, uint64_t address);
