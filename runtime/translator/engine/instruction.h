// What the translator needs to know of an instruction. The translator's lock guards all of it.
#pragma once

#include "translator/engine/thread.h"

enum instruction_kind {
	PLAIN,
	// All others end a block.
	INVALID_OPCODE,
	REPEATED, // it runs as often as a register says
	JUMP,
	CONDITIONAL_JUMP,
	COUNTED_JUMP, // a conditional jump that has no form with the opposite condition
	TRANSACTION,  // it starts one, and jumps if that aborts
	CALL_OF_NEXT, // a call of the next instruction, which only asks for its own address
	CALL,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	// The dispatcher carries these out itself.
	FIRST_SPECIAL,
	UNWINDING_JUMP = FIRST_SPECIAL, // an indirect jump that may leave its function's frame
	SYSTEM_CALL,
	REGION_BEGIN, // the region markers of sear.h
	REGION_END,
	FIRST_ARCH_KIND, // from here on, each architecture numbers its own
};

enum { NO_REGISTER = REGISTER_COUNT };

// What an instruction does. It does not depend on its displacement or its immediate.
struct shape {
	uint8_t size, kind;
	uint8_t dead_register; // it is overwritten, not read, and no handler could see it before
	bool kills_flags : 1, reads_flags : 1, may_fault : 1;
	bool may_change_code : 1, loads_stack_pointer : 1, changes_stack : 1;
	bool switches_stack : 1; // it loads the stack pointer from memory that is not on the stack
	bool needs_guard : 1;	 // see arch_emit_guard()
	uint8_t followers : 2;	 // how many instructions after it must be in its block
	struct encoding encoding;
};

struct instruction {
	uint64_t address;
	struct shape shape;
	uint8_t bytes[MAX_INSTRUCTION_SIZE + 1];
};

enum decode_result { DECODED, CUT_SHORT, MISALIGNED, UNKNOWN_BYTES };

// Whether the program has had a handler for faults. That sees the flags, so an instruction that may
// fault then counts as reading them. It makes counting a little slower.
extern bool faults_show_flags;

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->shape.size;
}
