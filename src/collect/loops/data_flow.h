// How values pass through an instruction, in terms that hold for every instruction set.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The general registers have the CPU's numbers. A part of a register stands for the whole.
// NO_REGISTER reads as 0, and stands for those that nobody follows.
enum {
	FIRST_FLOAT = 32,      // they are the vectors too, except on RISC-V
	FIRST_OWN_VECTOR = 64, // of RISC-V
	REGISTERS = 96,
	NO_REGISTER = REGISTERS,
};

struct operand {
	// The last two are `base + index * scale + number`, and an ADDRESS is not accessed.
	enum { OPERAND_REGISTER, OPERAND_NUMBER, OPERAND_MEMORY, OPERAND_ADDRESS } kind : 8;
	uint8_t base; // or the register itself
	uint8_t index, scale;
	bool is_read : 1, is_written : 1;
	bool is_hidden : 1; // the assembly does not name it
	bool is_signed : 1; // of memory: its value is extended by its sign. Of an address: its
			    // index
	uint16_t size;	    // of memory, in bytes
	int64_t number;
};

// What a step makes of the operands that it reads, in their order.
enum step_result {
	RESULT_UNKNOWN,
	RESULT_COPY,
	RESULT_SUM,
	RESULT_DIFFERENCE,
	RESULT_PRODUCT,
	RESULT_PRODUCT_PLUS_THIRD,
	RESULT_SHIFTED_LEFT,
	RESULT_EXCLUSIVE_OR,
};

// Typical of recent cores, in cycles.
enum {
	FLOAT_CYCLES = 3, // also of a conversion, and of an integer's multiplication
	FUSED_CYCLES = 4,
	DIVISION_CYCLES = 13,
	ROOT_CYCLES = 18,
};

enum { MAX_OPERANDS = 10, MAX_STEPS = 5 };

// It makes one value. If it has a destination that the assembly names, that comes first.
struct step {
	enum step_result result : 8;
	uint8_t cycles, operand_count;
	bool tests_flags, sets_flags;
	bool is_serial;	    // it takes its cycles for one lane after the other
	uint32_t operation; // tells unknown results of the same operands apart
	struct operand operands[MAX_OPERANDS];
};

// Most instructions are one step. One that loads a pair and moves its base is three.
struct data_flow {
	int count;
	bool is_partial; // it is not decoded, or uses registers that have no number here, as x87's
	struct step steps[MAX_STEPS];
};

static inline struct operand register_operand(uint8_t number, bool is_read, bool is_written)
{
	return (struct operand){ OPERAND_REGISTER, number, NO_REGISTER, .is_read = is_read,
				 .is_written = is_written };
}

static inline struct operand number_operand(int64_t number)
{
	return (struct operand){ OPERAND_NUMBER, NO_REGISTER, NO_REGISTER, .is_read = true,
				 .number = number };
}
