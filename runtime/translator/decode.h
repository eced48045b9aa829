// What the translator needs to know of an instruction. The translator's lock guards all of it.
#pragma once

#include "translator/thread.h"

enum instruction_kind {
	PLAIN,
	// All others end a block.
	INVALID_OPCODE,
	REPEATED,
	JUMP,
	CONDITIONAL_JUMP,
	COUNTED_JUMP, // loop and jrcxz, which reach 127 bytes
	TRANSACTION,
	CALL,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	// The translator carries these out itself.
	FIRST_SPECIAL,
	UNWINDING_JUMP = FIRST_SPECIAL, // an indirect jump after a load of the stack pointer
	SYSTEM_CALL,
	CPUID,
	XGETBV,
	RDTSC,
	RDTSCP,
	MARK_BEGIN,
	MARK_END,
	USES_GS,
	FAR_BRANCH,
	SYSTEM_CALL_32,
};

enum { MAX_INSTRUCTION_SIZE = 15, NO_REGISTER = REGISTER_COUNT };

// It depends on the bytes before the displacement and the immediate only.
struct shape {
	uint8_t size, kind;
	uint8_t modrm_at, rex;
	uint8_t relative_at;	// of a displacement from rip, or 0
	uint8_t immediate_size; // at the end
	uint8_t dead_register;	// it is overwritten, not read, and nothing can fault
	uint8_t spare_register; // it is not used, and can stand in for rip
	bool kills_flags : 1, reads_flags : 1, may_fault : 1;
	bool may_change_code : 1, loads_stack_pointer : 1, changes_stack : 1;
	bool has_narrow_addresses : 1, uses_fs : 1, is_interrupt : 1, pops_flags : 1;
};

struct instruction {
	uint64_t address;
	struct shape shape;
	uint8_t bytes[16];
};

enum decode_result { DECODED, CUT_SHORT, UNKNOWN_BYTES };

// Whether the program has had a handler for faults. That sees the flags, so an instruction that may
// fault then counts as reading them. It makes counting a little slower.
extern bool faults_show_flags;

// Reads at most `available` bytes.
enum decode_result decode(uint64_t address, size_t available, struct instruction *instruction);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->shape.size;
}

static inline int32_t instruction_field(const struct instruction *instruction, size_t at)
{
	int32_t value;
	memcpy(&value, &instruction->bytes[at], sizeof(value));
	return value;
}

// What its displacement from rip leads to.
static inline uint64_t instruction_operand_address(const struct instruction *instruction)
{
	return instruction_end(instruction) +
	       instruction_field(instruction, instruction->shape.relative_at);
}

static inline int64_t instruction_immediate(const struct instruction *instruction)
{
	const uint8_t *end = instruction->bytes + instruction->shape.size;
	switch (instruction->shape.immediate_size) {
	case 0:
		return 0;
	case 1:
		return (int8_t)end[-1];
	case 2:
		return (int16_t)(end[-2] | end[-1] << 8);
	default:
		return instruction_field(instruction, instruction->shape.size - sizeof(int32_t));
	}
}

static inline uint64_t branch_target(const struct instruction *instruction)
{
	return instruction_end(instruction) + instruction_immediate(instruction);
}

static inline uint8_t branch_opcode(const struct instruction *instruction)
{
	return instruction->bytes[instruction->shape.size - instruction->shape.immediate_size - 1];
}
