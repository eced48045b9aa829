// Writes single x86-64 instructions. GS points to the thread. The scratch registers of branches are
// rcx and rdx, and an indirect branch carries its target in rdx. The stolen registers are those
// that compilers use least.
#pragma once

#include "translator/engine/arch.h"

#define TOP_REGISTER R10
#define NOW_REGISTER R11

// For one instruction or operation; for rax while it holds the flags; and for rcx, around others.
#define SPILL_SLOT IN_THREAD(spill_slots[0])
#define HOLDER_SLOT IN_THREAD(spill_slots[1])
#define OUTER_SLOT IN_THREAD(spill_slots[2])

static inline void emit_bytes(struct code *code, const void *bytes, size_t size)
{
	memcpy(code->at, bytes, size);
	code->at += size;
}

#define EMIT(code, ...) \
	emit_bytes(code, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

static inline void emit32(struct code *code, uint32_t value)
{
	emit_bytes(code, &value, sizeof(value));
}

static inline void emit64(struct code *code, uint64_t value)
{
	emit_bytes(code, &value, sizeof(value));
}

static inline bool fits_32_bits(int64_t value)
{
	return value == (int32_t)value;
}

// An opcode and, where it has no register operand, the digit that completes it.
enum {
	OP_ADD_TO = 0x01,
	OP_ADD = 0x03,
	OP_SUBTRACT_FROM = 0x29,
	OP_SUBTRACT = 0x2b,
	OP_COMPARE = 0x3b,
	OP_SHORT_CONDITIONAL = 0x70,
	OP_WITH_LARGE = 0x81,
	OP_WITH_SMALL = 0x83,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_STORE_NUMBER = 0xc7,
	OP_INCREMENT = 0xff,
	OP_JUMP = 0xff,
	JUMP_DIGIT = 4
};

// The operand gs:[offset], which `more` bytes of its instruction follow. Large programs wait for
// their code to be fetched, so it is relative to rip where that reaches: a byte shorter.
static inline void emit_thread_operand(struct code *code, enum reg reg, uint32_t offset, int more)
{
	int64_t distance = offset - (uint64_t)(code->at + 1 + sizeof(uint32_t) + more);
	if (fits_32_bits(distance))
		EMIT(code, (reg & 7) << 3 | RBP);
	else
		EMIT(code, (reg & 7) << 3 | RSP, 0x25);
	emit32(code, fits_32_bits(distance) ? (uint32_t)distance : offset);
}

// An operation on 64 or 32 bits of the thread's slot:
//	op reg, gs:[offset]
static inline void emit_thread_access(struct code *code, uint8_t opcode, enum reg reg,
				      uint32_t offset)
{
	EMIT(code, 0x65, 0x48 | reg >> 3 << 2, opcode);
	emit_thread_operand(code, reg, offset, 0);
}

static inline void emit_thread_access32(struct code *code, uint8_t opcode, enum reg reg,
					uint32_t offset)
{
	EMIT(code, 0x65, opcode);
	emit_thread_operand(code, reg, offset, 0);
}

// The digit that completes an opcode of arithmetic with a number.
enum arithmetic { ADD_DIGIT = 0, AND_DIGIT = 4, COMPARE_DIGIT = 7 };

//	op gs:[offset], number
void emit_thread_arithmetic(struct code *code, bool is_wide, enum arithmetic digit, uint32_t offset,
			    int32_t number);

//	mov dword gs:[offset], value
static inline void emit_thread_store32(struct code *code, uint32_t offset, uint32_t value)
{
	EMIT(code, 0x65, OP_STORE_NUMBER);
	emit_thread_operand(code, 0, offset, sizeof(value));
	emit32(code, value);
}

//	mov reg, value
static inline void emit_set_register(struct code *code, enum reg reg, uint64_t value)
{
	EMIT(code, 0x48 | reg >> 3, 0xb8 | (reg & 7));
	emit64(code, value);
}

// At the end of the hot code: whether it holds something other than the program's value.
bool is_stolen_now(enum reg reg);

// These keep the arithmetic flags in rax, which is spilled meanwhile.
void emit_flags_save(struct code *code);
void emit_flags_restore(struct code *code);

// A short jump that is taken if `reg` holds the address, to the next arch_end_skip(). It changes
// rcx, and no flag. `reg` is rdx, or rcx if the address fits 32 bits.
uint8_t *emit_skip_if_equal(enum reg reg, uint64_t address);

// A jump that is never patched.
void emit_fixed_jump(struct code *code, enum condition condition, uint32_t destination);

// Prefixes without effect, so that `size` bytes after the next `before` lie in one fetch window.
// Other threads may run them while they are patched.
void emit_alignment(struct code *code, uint32_t before, uint32_t size);
void patch32(uint32_t place, uint32_t value);

// Makes the short jump that ends at `after` lead to the next code.
void end_short_jump(const struct code *code, uint8_t *after);

// The jump that ends an exit.
void emit_leave(struct code *code);
// Whether all that is left of an exit at this place is to leave the cache.
bool is_leaving(uint64_t address);
void emit_spill(struct code *code);
