// What the emitters of both architectures share. The translator's lock must be held.
#pragma once

#include "translator/arch/risc/assembler.h"

// For the fields of struct thread up to `arch`, which are in reach of one instruction.
#define THREAD_FIELD(field) ((struct place){ THREAD_REGISTER, IN_THREAD(field) })

static inline bool is_stolen(uint8_t reg)
{
	return reg == THREAD_REGISTER || reg == NOW_REGISTER || reg == TOP_REGISTER ||
	       reg == ADDRESS_REGISTER || reg == VALUE_REGISTER || reg == TARGET_REGISTER;
}

// Returns the register that holds the program's value of this one: itself, or `spare`.
uint8_t emit_read_register(struct code *code, uint8_t reg, uint8_t spare);
// Gives one of the program's registers the value of another. Neither is the stack pointer.
void emit_write_register(struct code *code, uint8_t reg, uint8_t from);
// It may change VALUE_REGISTER.
void emit_set_register(struct code *code, uint8_t reg, uint64_t value);

// For any offset in the thread's slot, and an access of two bytes or more. It may change
// ADDRESS_REGISTER.
struct place emit_thread_place(struct code *code, uint32_t offset);
// Says that ADDRESS_REGISTER is still as that has left it, so that an emit_thread_place() that
// follows at once may need no instruction. Nothing may jump to this point.
void keep_thread_place(const struct code *code);
// Sets ADDRESS_REGISTER to that very address.
void emit_thread_address(struct code *code, uint32_t offset);

// A branch over what follows, up to end_skip(). Its condition is about the real registers.
uint8_t *emit_skip(struct code *code, enum condition condition);
void end_skip(const struct code *code, uint8_t *skip);
// Of these two jumps, only the second can be redirected. It returns the place for that.
void emit_fixed_jump(struct code *code, enum condition condition, uint32_t destination);
uint32_t emit_patchable_jump(struct code *code, enum condition condition, uint32_t destination);
// Whether the code at this address leaves the cache, with its exit recorded.
bool is_leaving(uint64_t address);

// Eight bytes of data that code can reach with asm_reach().
uint64_t *add_literal(uint64_t value);
// No thread can have come to code that is not.
bool is_flushed(uint32_t place);
// Other threads may be running the instruction at this place.
void patch_word(uint32_t place, uint32_t word);
// If it is live, other threads may be loading it, to jump there.
void patch_literal(uint64_t *literal, uint32_t destination, bool is_live);
