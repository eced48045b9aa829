// The few instructions that all added code is made of. Each architecture encodes them, and none
// changes a flag. docs/translator.md says what the stolen registers are for.
#pragma once

#include "translator/engine/arch.h"

enum { WORD_SIZE = 4, MAX_SMALL_NUMBER = 2047 };

static inline void emit_word(struct code *code, uint32_t word)
{
	*(uint32_t *)code->at = word;
	code->at += WORD_SIZE;
}

// Memory at an offset from a register.
struct place {
	uint8_t base;
	int32_t offset;
};

// The size is in bytes, and the offset a multiple of it. A load fills the rest with zeros.
void asm_load(struct code *code, int size, uint8_t to, struct place from);
void asm_store(struct code *code, int size, uint8_t from, struct place to);
// Two registers, of eight bytes each.
void asm_store_pair(struct code *code, uint8_t first, uint8_t second, struct place to);

enum operation { ADD, SUBTRACT, MULTIPLY, AND, OR, EXCLUSIVE_OR };
// A register may be ZERO_REGISTER, but not the stack pointer.
void asm_operate(struct code *code, enum operation operation, uint8_t to, uint8_t a, uint8_t b);
// The other way round. The number is at most MAX_SMALL_NUMBER in size.
void asm_add_number(struct code *code, uint8_t to, uint8_t from, int32_t number);
// Keeps so many low bits of the register, and shifts them to the left.
void asm_keep_bits(struct code *code, uint8_t reg, int count, int shift);
void asm_shift_right(struct code *code, uint8_t reg, int shift);
void asm_set(struct code *code, uint8_t to, uint64_t value);
// Returns the register that holds the stack pointer for asm_store(), which may be `spare`.
uint8_t asm_stack_pointer(struct code *code, uint8_t spare);
// The result is 0 if their low 32 bits are equal.
void asm_subtract_from_stack(struct code *code, uint8_t reg);
void asm_read_ticks(struct code *code, uint8_t to);
// Other threads see earlier stores before later ones.
void asm_order_stores(struct code *code);

// The part of an offset in the thread's slot that does not fit into a load.
uint32_t asm_high_part(uint32_t offset);
// Sets ADDRESS_REGISTER to the thread's slot plus such a part.
void asm_reach_thread(struct code *code, uint32_t high_part);
// For an address within 2 GB of the cache.
struct place asm_reach(struct code *code, uint8_t through, uint64_t address);
void asm_set_near(struct code *code, uint8_t to, uint64_t address);

enum test { IS_EQUAL, IS_NOT_EQUAL, IS_AT_MOST };
// It may change `a`, unless it asks whether that is equal to ZERO_REGISTER, or is not.
enum condition asm_test(struct code *code, enum test test, uint8_t a, uint8_t b);
enum condition asm_opposite(enum condition condition);
// It reaches 4 KB.
uint32_t asm_branch(enum condition condition, int32_t distance);

// These reach all of the cache, and may change VALUE_REGISTER. The second returns the place for
// arch_redirect().
void asm_jump(struct code *code, uint32_t destination);
uint32_t asm_patchable_jump(struct code *code);
void asm_jump_through(struct code *code, uint8_t reg);
// To the address in a table, at the index (TARGET_REGISTER + salt) % 65536. It leaves eight times
// that index in ADDRESS_REGISTER.
void asm_table_jump(struct code *code, uint64_t table, uint16_t salt);

// Once both have run, for this range and any others, all cores fetch what was written there.
void asm_begin_flush(const uint8_t *start, const uint8_t *end);
void asm_end_flush(void);

// ---- The program's instructions

// Puts the target of an indirect branch into TARGET_REGISTER.
void asm_load_target(const struct instruction *branch);

// If this one is a prefix, which only certain instructions may follow: one of those that changes
// nothing. Otherwise 0.
uint32_t asm_end_of_prefix(uint32_t word);

struct exclusive {
	uint8_t base, values[2], status;
	int count; // of values
};

struct exclusive asm_read_exclusive(uint32_t word);
// The instruction with other registers.
uint32_t asm_exclusive(uint32_t word, struct exclusive registers);
// A load, with acquire order, of what this store writes.
uint32_t asm_load_for_store(uint32_t store);
