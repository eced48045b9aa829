// What the engine and the tools ask of an architecture. Its folder under arch/ implements all of
// it, and has its types in target.h. The translator's lock must be held to decode or emit.
//
// An emitter without a struct code writes to the hot code. None changes a register or a flag that
// the program could see, unless it says so. Branches work in two scratch registers, which are
// "spilled" from arch_emit_spill() until arch_emit_unspill().
#pragma once

#include "translator/engine/tool.h"

// ---- Operations for tools. An offset is one in the thread's slot: see tool_reserve().

struct addition {
	uint32_t offset; // of a 64-bit counter
	int32_t amount;
};

// In any hook. Several additions at once share what it costs to free a register.
void arch_emit_add(const struct probe *at, const struct addition *additions, size_t count);
void arch_emit_store32(const struct probe *at, uint32_t offset, uint32_t value);
// In `memory_access`, if the access has an address: stores that in 64 bits.
void arch_emit_save_address(const struct probe *at, const struct memory_access *access,
			    uint32_t offset);
// A handle for the instruction's vector mask, or 0 if it has none.
uint32_t arch_find_mask(const struct instruction *instruction);
// In `instruction`: adds the number of lanes that this mask leaves out.
void arch_emit_add_idle_lanes(const struct probe *at, uint32_t handle, uint32_t offset);

// Each of these writes an event to the ring, in the hook that it is named for. Only one tool may do
// so in any one hook. `parts` says how many parts of the instruction counter are in use.
// If the ring's segment is full, the first starts the block again, so its tool must come first.
void arch_emit_block_event(const struct probe *at, uint32_t site);
// Its site is thread->branch_tag, and its subject is the block.
void arch_emit_entry_event(const struct probe *at, uint32_t parts);
void arch_emit_return_event(const struct probe *at, uint32_t site, uint32_t parts);
void arch_emit_repeat_event(const struct probe *at, uint32_t site);

// Of the repeated instruction that the thread was interrupted in.
uint64_t arch_completed_iterations(const struct thread *thread);

// ---- Decoding

// Refuses a CPU that cannot do what the run asks. It takes the translator's own AT_HWCAP2.
void arch_start(uint64_t more_capabilities);
// Reads at most `available` bytes.
enum decode_result arch_decode(uint64_t address, size_t available, struct instruction *instruction);
uint64_t arch_branch_target(const struct instruction *branch);
// Under which a conditional jump is taken, or is not.
enum condition arch_branch_condition(const struct instruction *branch, bool is_taken);
// Whether a return does nothing but return.
bool arch_is_plain_return(const struct instruction *instruction);
// The address of the name that a region marker refers to.
uint64_t arch_region_name(const struct instruction *marker);

enum { MAX_MEMORY_ACCESSES = 4 };
// Returns their number.
int arch_memory_accesses(const struct instruction *instruction,
			 struct memory_access accesses[MAX_MEMORY_ACCESSES]);

// For the kinds from FIRST_ARCH_KIND on: why the translator cannot run such an instruction, or
// NULL if the second function carries it out.
const char *arch_obstacle(uint8_t kind);
void arch_emulate(struct thread *thread, uint8_t kind);

// ---- Jumps and exits. Places are offsets in the cache.

// Returns the place to patch. Other threads may run the jump while arch_redirect() does that.
uint32_t arch_emit_jump(struct code *code, enum condition condition, uint32_t destination);
void arch_redirect(uint32_t field, uint32_t destination);
// Makes a short jump that an emitter has returned lead to the next hot code.
void arch_end_skip(uint8_t *skip);

void arch_emit_spill(struct code *code);
void arch_emit_unspill(struct code *code);

// Once, among the cold code: what every exit jumps to.
void arch_emit_context_switch(void);
// Both return the place of what they write. The second is for code that has spilled.
uint32_t arch_emit_exit(struct code *code, enum exit_kind kind, uint32_t number);
uint32_t arch_emit_spilled_exit(struct code *code, enum exit_kind kind, uint32_t number);
// After the hooks for `entry` or `repeat`: completes their event, if they wrote one, and exits if
// it filled a segment of the ring.
void arch_emit_finish_event(const struct probe *at, enum exit_kind kind);

// ---- Mangling. An emitter that may fault while a register is spilled notes that in `entry`.

void arch_emit_copy(const struct instruction *instruction, struct pc_entry *entry);
// Puts a return address where a call would.
void arch_emit_return_address(uint64_t value);
// Prepares for arch_completed_iterations() and arch_emit_repeat_event().
void arch_emit_before_repeat(void);
// Sets the registers as a transaction does that aborts.
void arch_emit_abort(void);
// For a COUNTED_JUMP. See arch_end_skip().
uint8_t *arch_emit_skip_unless_taken(const struct instruction *branch);
// Takes EXIT_CHANGED unless the program's bytes are still those that were decoded.
void arch_emit_change_check(uint32_t block, const struct basic_block *decoded);
// Takes EXIT_GUARD if this instruction is about to do what the translator cannot follow, and the
// reason for that.
void arch_emit_guard(uint32_t block, int index);
extern const char arch_guard_obstacle[];

// ---- Indirect branches

// Spills, and loads the branch's target into a scratch register, for the next three.
void arch_emit_load_target(const struct instruction *instruction, struct pc_entry *entry);
// Jumps through a table of addresses, by the low 16 bits of the target.
void arch_emit_table_jump(uint64_t table);
// See arch_end_skip().
uint8_t *arch_emit_skip_if_target(uint64_t address);
// It leaves the target in thread->target.
void arch_emit_exit_with_target(struct code *code, enum exit_kind kind, uint32_t number);
// After a spill and the hooks for `ret`: takes the return address, and jumps through the table. If
// their event filled a segment of the ring, it jumps to `miss` instead.
void arch_emit_return(const struct instruction *instruction, uint64_t table, uint32_t miss);

// ---- Inlined calls

// Sets thread->stack_at_call.
void arch_emit_note_stack(void);
// Whether this address may be `expected` below.
bool arch_can_check_return(uint64_t address);
// Drops the return address. Unless `expected` is 0, it first takes EXIT_DIVERTED if that is
// another.
void arch_emit_inlined_return(uint32_t block, struct pc_entry *entry, uint64_t expected);
