// Reads the fields of a decoded instruction.
#pragma once

#include "translator/engine/instruction.h"

// Of a general register or a part of one, given as a ZydisRegister. Any other gives NO_REGISTER.
uint8_t general_register(int name);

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
	       instruction_field(instruction, instruction->shape.encoding.relative_at);
}

static inline int64_t instruction_immediate(const struct instruction *instruction)
{
	const uint8_t *end = instruction->bytes + instruction->shape.size;
	switch (instruction->shape.encoding.immediate_size) {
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

static inline uint8_t branch_opcode(const struct instruction *instruction)
{
	return instruction
		->bytes[instruction->shape.size - instruction->shape.encoding.immediate_size - 1];
}
