// What the engine and the tools ask of an architecture. Its folder under arch/ implements all of
// it, and has its types in target.h. The translator's lock must be held to decode or emit.
//
// An emitter without a struct code writes to the hot code. None changes a register or a flag that
// the program could see, unless it says so. Branches work in two scratch registers, which are
// "spilled" from arch_emit_load_target() until arch_emit_unspill(). Two more registers are
// "stolen": they hold thread->now and thread->top, and the program's values lie in
// thread->registers.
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
// A handle for the instruction's vector mask, or for its lanes if it is scalable; otherwise 0.
uint32_t arch_find_mask(const struct instruction *instruction);
// In `instruction`: adds to the struct wire_lanes at `offset`.
void arch_emit_add_idle_lanes(const struct probe *at, uint32_t handle, uint32_t offset);

// In `repeat`: adds the iterations.
void arch_emit_add_iterations(const struct probe *at, uint32_t offset);
// In `entry` and `exit`: adds the instruction counter, or subtracts it.
void arch_emit_add_time(const struct probe *at, uint32_t offset, bool subtracts);
// The operations between these two run only if the 32 bits at `offset` are not 0.
uint8_t *arch_emit_if(const struct probe *at, uint32_t offset);
void arch_emit_end_if(const struct probe *at, uint8_t *skip);

// The cursor counts bytes, and wraps around to 0 when the log is full.
struct log {
	uint32_t cursor;
	uint32_t entries[(1 << 16) / sizeof(uint32_t)];
};
// Appends a value to the struct log at `offset`, and calls the function if that has filled it.
void arch_emit_log(const struct probe *at, uint32_t offset, uint32_t value,
		   tool_callback *when_full);

// In `entry`, `exit` and `reentry`: appends a struct trace_event with the time and the top frame's
// height, by the struct wire_event_writer at `offset`. It calls the function once the cursor has
// reached the limit.
void arch_emit_event(const struct probe *at, uint32_t offset, uint32_t code,
		     tool_callback *at_limit);

static inline uint32_t arch_frame_height(const struct wire_frame *frame)
{
	return -(uint32_t)(uintptr_t)frame;
}

// Of the repeated instruction that the thread was interrupted in.
uint64_t arch_completed_iterations(const struct thread *thread);

// ---- Decoding

// Refuses a CPU that cannot do what the run asks. It takes the translator's own, and returns those
// that the program is told.
struct capabilities arch_start(struct capabilities real);
// Reads at most `available` bytes.
enum decode_result arch_decode(uint64_t address, size_t available, struct instruction *instruction);
uint64_t arch_branch_target(const struct instruction *branch);
// Under which a conditional jump is taken, or is not.
enum condition arch_branch_condition(const struct instruction *branch, bool is_taken);
// Whether a return does nothing but return.
bool arch_is_plain_return(const struct instruction *instruction);
// For a block that ends in an indirect call or jump. The code before it may show that it is a
// direct one after all, or an UNWINDING_JUMP.
void arch_refine_branch(struct basic_block *decoded);
// For a block that ends in an indirect jump: the fixed address that it takes its target from. It is
// 0 if there is none, or if anything but that load could fault or move the stack.
uint64_t arch_stub_cell(const struct basic_block *stub);
// The address of the name that a region marker refers to.
uint64_t arch_region_name(const struct instruction *marker);
// Where the program goes on after the marker that ends at this address.
uint64_t arch_after_marker(uint64_t address);

enum { MAX_MEMORY_ACCESSES = 4 };
// Returns their number.
int arch_memory_accesses(const struct instruction *instruction,
			 struct memory_access accesses[MAX_MEMORY_ACCESSES]);

// For the kinds from FIRST_ARCH_KIND on: why the translator cannot run such an instruction, or
// NULL if the second function carries it out.
const char *arch_obstacle(uint8_t kind);
void arch_emulate(struct thread *thread, uint8_t kind);

// ---- Jumps and exits. Places are offsets in the cache.

// Returns the place to patch. Other threads may run the jump while arch_redirect() does that. A
// jump to what follows it costs nothing.
uint32_t arch_emit_jump(struct code *code, enum condition condition, uint32_t destination);
void arch_redirect(uint32_t field, uint32_t destination);
// Makes a short jump that an emitter has returned lead to the next hot code.
void arch_end_skip(uint8_t *skip);

void arch_emit_unspill(struct code *code);
// Some CPUs run new or patched code only once they have been told of it. The second does that for
// all that has been written, and arch_redirect() and arch_set_pad() do it before they lead there.
bool arch_has_unflushed_code(void); // needs no lock
void arch_flush_code(void);
// The same, before storing the address of new code where other threads load it and jump there.
void arch_publish_code(void);

// Once, among the cold code: what every exit jumps to.
void arch_emit_context_switch(void);
// Returns the place of what it writes.
uint32_t arch_emit_exit(struct code *code, enum exit_kind kind, uint32_t number);

// ---- The stolen registers

// Gives the program back those that the instruction needs. Returns all that it has now.
uint8_t arch_emit_lend(const struct instruction *instruction);
// Takes them back. In the cold code, that holds for this way out alone.
void arch_emit_reclaim(struct code *code);
// Adds to the instruction counter, which must not be lent.
void arch_emit_advance(struct code *code, int32_t instructions);

// ---- Signal recovery

// Writes code that runs the one instruction at this address of the cache, sets thread->stopped_at
// to the next, and leaves. Returns false if that instruction would itself leave the cache.
enum { MAX_STEP_SIZE = 128 };
bool arch_emit_step(struct code *code, uint64_t address);
// Makes thread->registers the program's, for a thread that has left the cache at this entry.
void arch_recover_registers(struct thread *thread, struct pc_entry entry);

// ---- Mangling. An emitter that may fault while a register is spilled notes that in `entry`.

void arch_emit_copy(const struct instruction *instruction, struct pc_entry *entry);
// Puts its return address where the call would.
void arch_emit_return_address(const struct instruction *call);
// Does to the registers what the stub does when its cell holds `target`, without the jump.
void arch_emit_stub(const struct basic_block *stub, uint64_t target);
// Prepares for arch_completed_iterations() and arch_emit_add_iterations().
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

// Spills, and loads the branch's target into a scratch register, for all that follows here.
void arch_emit_load_target(const struct instruction *instruction, struct pc_entry *entry);
// Jumps through a table of addresses, at the index (target + salt) % 65536.
void arch_emit_table_jump(uint64_t table, uint16_t salt);
// See arch_end_skip().
uint8_t *arch_emit_skip_if_target(uint64_t address);
// It unspills, and leaves the target in thread->target.
void arch_emit_exit_with_target(struct code *code, enum exit_kind kind, uint32_t number);
// Among the cold code: EXIT_MISS, for what comes straight from a table, and a way to such an exit
// for what comes from a check. Both return their place.
uint32_t arch_emit_miss(uint32_t table);
uint32_t arch_emit_way_to_miss(uint16_t index, uint32_t miss);

// ---- Calls and returns. All but the first three change the flags.

// The flags are "held" from the first to the second, or to the third, which is for the dispatcher.
void arch_emit_hold_flags(void);
void arch_emit_release_flags(bool are_dead);
void arch_release_flags(struct thread *thread);

// It compares 32 bits of the thread's slot, and returns the place to patch.
uint32_t arch_emit_jump_if(uint32_t offset, bool is_equal, uint32_t value, uint32_t destination);
void arch_emit_jump_unless_cell(uint64_t cell, uint64_t value, uint32_t destination);
void arch_emit_jump_if_due(uint32_t destination); // thread->deadline has come
void arch_emit_jump_if_deepest(uint32_t destination);
uint32_t arch_emit_jump_if_in_chain(uint32_t bits); // returns the place to patch
// A tail call's frame takes over the stack and the chain from the one below, and adds to the chain.
// Returns the place for arch_set_pad(), which other threads may run meanwhile.
uint32_t arch_emit_push_frame(uint32_t call, uint32_t chain, uint32_t pad);
void arch_set_pad(uint32_t field, uint32_t pad);
// Holds the flags, and jumps to the top frame's pad. It takes EXIT_RETURN instead if the frame has
// another stack pointer, if the deadline has come, or if it drops more than the return address.
void arch_emit_return(uint32_t block, const struct instruction *instruction,
		      struct pc_entry *entry);
// For a pad: drops the return address, or jumps if that is another.
void arch_emit_take_return_address(uint64_t expected, uint32_t otherwise);
// Sets the top frame's `entered` to 0.
void arch_emit_strike_frame(void);
// That of a tail call goes on to the pad of the frame below, unless that is thread->cycle.start.
void arch_emit_pop_frame(bool is_tail);
// Finds the frame of the edge's function in the chain of tail calls, or jumps if there is none. It
// sets thread->cycle, runs the pads of the frames above, and comes back.
void arch_emit_close_cycle(uint32_t edge, uint32_t otherwise);
// What the dispatcher does in place of the last two. Returns the return address.
uint64_t arch_take_return_address(struct thread *thread, uint32_t more_bytes);
// Where a function of Go has its return address, if that is on the stack. It takes the low halves
// of the stack pointer as the function was entered, and as its callee was.
bool arch_find_return_address(uint32_t at_entry, uint32_t at_callee, uint32_t *place);

// ---- Inlined calls

// Whether a function with this instruction may return to another place than its call.
bool arch_may_divert_return(const struct instruction *instruction);
// Sets thread->stack_at_call.
void arch_emit_note_stack(void);
// Whether this address may be `expected` below.
bool arch_can_check_return(uint64_t address);
// Drops the return address. Unless `expected` is 0, it first takes EXIT_DIVERTED if that is
// another.
void arch_emit_inlined_return(uint32_t block, struct pc_entry *entry, uint64_t expected);
