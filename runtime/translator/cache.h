// The memory that translated code lies in, and the few instructions that the translator writes
// there. The translator's lock guards all of it.
#pragma once

#include "translator/thread.h"

struct code {
	uint8_t *at;
};

extern uint8_t *cache;
// What runs, and what is seldom reached.
extern struct code hot, cold;

// `is_far` leaves the room below 2 GB to the program.
void cache_create(bool is_far);
// Whether it is all but full.
bool cache_is_used_up(void);
// Call before writing one block.
void cache_check_room(void);

static inline bool cache_holds(uint64_t address)
{
	return address - (uint64_t)cache < CACHE_SIZE;
}

static inline uint32_t code_offset(const struct code *code)
{
	return code->at - cache;
}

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

#define IN_THREAD(field) offsetof(struct thread, field)

// An opcode and, where it has no register operand, the digit that completes it.
enum {
	OP_ADD = 0x03,
	OP_ADD_SMALL = 0x83,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_STORE_NUMBER = 0xc7,
	OP_INCREMENT = 0xff
};

// An operation on 64 or 32 bits of the thread's slot.
static inline void emit_thread_access(struct code *code, uint8_t opcode, enum reg reg,
				      uint32_t offset)
{
	EMIT(code, 0x65, 0x48 | reg >> 3 << 2, opcode, (reg & 7) << 3 | 4, 0x25);
	emit32(code, offset);
}

static inline void emit_thread_access32(struct code *code, uint8_t opcode, enum reg reg,
					uint32_t offset)
{
	EMIT(code, 0x65, opcode, reg << 3 | 4, 0x25);
	emit32(code, offset);
}

static inline void emit_thread_store32(struct code *code, uint32_t offset, uint32_t value)
{
	emit_thread_access32(code, OP_STORE_NUMBER, 0, offset);
	emit32(code, value);
}

static inline void emit_set_register(struct code *code, enum reg reg, uint64_t value)
{
	EMIT(code, 0x48 | reg >> 3, 0xb8 | (reg & 7));
	emit64(code, value);
}

// Branches lend rcx and rdx, and carry their target in rdx.
void emit_spill(struct code *code);
void emit_unspill(struct code *code);

enum condition { IF_EQUAL = 4, IF_NOT_EQUAL = 5, ALWAYS = 16 };

// Returns where its displacement is. One store can change that while other threads run it.
uint32_t emit_jump(struct code *code, enum condition condition, uint32_t destination);
void cache_redirect(uint32_t field, uint32_t destination);
// A short jump that is taken if `reg` holds the address; the caller sets the byte before the result
// to its distance. It changes rcx, and no flag. `reg` is rdx, or rcx if the address fits 32 bits.
uint8_t *emit_skip_if_equal(enum reg reg, uint64_t address);

// Why the code left the cache, and what the number beside that is.
enum exit_kind {
	EXIT_NONE,
	EXIT_LINK,	  // a link that is not connected
	EXIT_MISS,	  // the enum entrance of a table that lacks thread->target
	EXIT_ENTERED,	  // a block whose call filled a segment of the ring
	EXIT_REPEATED,	  // a block whose `rep` instruction did
	EXIT_NO_ROOM,	  // a block that has not begun, as its event would
	EXIT_CHANGED,	  // a block whose source is no longer the same
	EXIT_SPECIAL,	  // a block whose last instruction is left to the translator
	EXIT_DIVERTED,	  // a block in the copy of a leaf, whose return does not lead to its caller
	EXIT_TRAP_FLAG,	  // a block whose popf would set that flag; see thread->completed
	EXIT_PROBED,	  // a block whose call is yet to be made, and leads to thread->target
	EXIT_INTERRUPTED, // nothing; see thread->interrupted
};
enum { EXIT_KIND_BITS = 4 };

// Both return the offset of what they write. The second is for code that has spilled.
uint32_t emit_exit(struct code *code, enum exit_kind kind, uint32_t number);
uint32_t emit_spilled_exit(struct code *code, enum exit_kind kind, uint32_t number);
