// What one instruction does to the flow of control, the registers and the stack. That is enough to
// find a function's frame where it has no unwind data. Registers have their DWARF numbers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum effect_flow {
	EFFECT_NEXT,
	EFFECT_CALL,
	EFFECT_SYSTEM_CALL,
	EFFECT_BRANCH, // to `target`, or to the next instruction
	EFFECT_JUMP,
	EFFECT_RETURN,	// also a tail call through the GOT, which finds the stack just as a return
			// does
	EFFECT_UNKNOWN, // a trap, or a jump to a computed address
};

enum { EFFECT_REGISTERS = 16, EFFECT_NO_REGISTER = 0xff };

// A move of a whole word.
struct effect_move {
	enum {
		MOVE_NONE,
		MOVE_ADD,   // value = base + offset
		MOVE_LOAD,  // value = *(base + offset)
		MOVE_STORE, // *(base + offset) = value
	} kind;
	uint8_t value, base; // `value` may be EFFECT_NO_REGISTER
	int32_t offset;
};

struct effect {
	uint8_t length;
	enum effect_flow flow;
	uint64_t target;
	struct effect_move moves[2]; // in this order
	uint32_t overwritten;	     // a bit for each register that changes in any other way
};

// False if the bytes are no instruction.
typedef bool effect_decoder(const uint8_t *code, size_t size, uint64_t address, struct effect *out);

// It needs Zydis, which only x86-64 hosts have.
effect_decoder x86_64_decode_effect;
