#include "translator/engine/body.h"

#include "translator/engine/arch.h"
#include "translator/engine/edges.h"
#include "translator/engine/indirect.h"
#include "translator/engine/links.h"

static struct pc_entry *last_pc_entry(uint32_t block)
{
	return &block_pc_map(block)[blocks[block].length - 1];
}

// Within the function:
//	jcc target
// Into another, among the cold code if it is conditional:
//	(tail_call hooks)
//	jmp the code of its edge
static void emit_branch(uint32_t block, const struct basic_block *decoded, enum condition condition,
			uint64_t target)
{
	if (is_in_range(decoded, target)) {
		emit_link(&hot, condition, target, 0);
		return;
	}
	if (condition != ALWAYS)
		arch_emit_jump(&hot, condition, code_offset(&cold));
	struct probe at =
		probe_in(condition == ALWAYS ? &hot : &cold, block, last_instruction(decoded));
	CALL_HOOKS(tail_call, &at);
	emit_link(at.code, ALWAYS, target, block);
}

static enum fall_through emit_last(uint32_t block, const struct basic_block *decoded)
{
	const struct instruction *last = last_instruction(decoded);
	struct pc_entry *entry = last_pc_entry(block);
	struct probe at = probe_in(&hot, block, last);
	switch (last->shape.kind) {
	case PLAIN:
	case INVALID_OPCODE:
		arch_emit_copy(last, entry);
		arch_emit_reclaim(&hot);
		return FALLS_THROUGH;
	case REPEATED:
		arch_emit_copy(last, entry);
		CALL_HOOKS(repeat, &at);
		return FALLS_THROUGH;
	case TRANSACTION: // it aborts at once, as any may
		arch_emit_abort();
		__attribute__((fallthrough));
	case JUMP:
		emit_branch(block, decoded, ALWAYS, arch_branch_target(last));
		return NO_FALL_THROUGH;
	case CONDITIONAL_JUMP:
		emit_branch(block, decoded, arch_branch_condition(last, true),
			    arch_branch_target(last));
		return FALLS_THROUGH;
	case COUNTED_JUMP: {
		uint8_t *skip = arch_emit_skip_unless_taken(last);
		emit_branch(block, decoded, ALWAYS, arch_branch_target(last));
		arch_end_skip(skip);
		return FALLS_THROUGH;
	}
	case CALL_OF_NEXT:
		arch_emit_return_address(last);
		return FALLS_THROUGH;
	case CALL:
		edges_prefetch(block);
		arch_emit_return_address(last);
		CALL_HOOKS(call, &at);
		emit_link(&hot, ALWAYS, arch_branch_target(last), block);
		return NO_FALL_THROUGH;
	case INDIRECT_CALL:
		arch_emit_load_target(last, entry);
		arch_emit_return_address(last);
		arch_emit_reclaim(&hot);
		CALL_HOOKS(call, &at);
		emit_lookup(block);
		return NO_FALL_THROUGH;
	case INDIRECT_JUMP:
		arch_emit_load_target(last, entry);
		arch_emit_reclaim(&hot);
		CALL_HOOKS(tail_call, &at);
		emit_lookup(block);
		return NO_FALL_THROUGH;
	case RETURN:
		CALL_HOOKS(ret, &at);
		arch_emit_return(block, last, entry);
		return NO_FALL_THROUGH;
	case UNWINDING_JUMP:
		arch_emit_load_target(last, entry);
		arch_emit_reclaim(&hot);
		arch_emit_exit_with_target(&hot, EXIT_SPECIAL, block);
		return NO_FALL_THROUGH;
	default:
		arch_emit_exit(&hot, EXIT_SPECIAL, block);
		return NO_FALL_THROUGH;
	}
}

// The instruction before which the `block` hooks cost least: the first that overwrites the flags,
// or else one that overwrites a register.
static uint8_t place_probe(const struct basic_block *decoded)
{
	uint8_t place = 0;
	for (int i = 0; i < decoded->length && tools.allow_batching; i++) {
		if (decoded->instructions[i].shape.kills_flags)
			return i;
		if (decoded->instructions[i].shape.dead_register != NO_REGISTER)
			place = i;
	}
	return place;
}

// `next` is the instruction that follows, or NULL.
static void emit_block_probe(struct code *code, uint32_t block, const struct shape *next)
{
	struct probe at = probe_in(code, block, NULL);
	at.runs += blocks[block].earlier_rounds;
	if (next) {
		at.flags_are_dead = next->kills_flags;
		at.dead_register = next->dead_register;
	}
	CALL_HOOKS(block, &at);
}

void emit_instruction_probes(const struct probe *at)
{
	CALL_HOOKS(instruction, at);
	struct memory_access accesses[MAX_MEMORY_ACCESSES];
	int count = tools.watch_memory ? arch_memory_accesses(at->instruction, accesses) : 0;
	for (int i = 0; i < count; i++)
		CALL_HOOKS(memory_access, at, &accesses[i]);
}

// Whether the instruction's own translation may need a stolen register. Any other ends its block
// with those taken back, unless another round of its loop follows.
static bool keeps_lent_registers(const struct shape *shape)
{
	return shape->kind == PLAIN || shape->kind == INDIRECT_JUMP ||
	       shape->kind == INDIRECT_CALL || shape->kind == UNWINDING_JUMP;
}

// Stops short of the last instruction itself. The first round of a loop advances the instruction
// counter for all.
static void begin_body(uint32_t block, const struct basic_block *decoded, uint8_t probe_before)
{
	uint32_t body = blocks[block].body = code_offset(&hot);
	struct pc_entry *pc_map = block_pc_map(block);
	blocks[block].probe_before = probe_before;
	if (decoded->is_volatile)
		arch_emit_change_check(block, decoded);
	if (!blocks[block].earlier_rounds)
		arch_emit_advance(&hot, (blocks[block].later_rounds + 1) * decoded->length);
	for (int i = 0; i < decoded->length; i++) {
		const struct shape *shape = &decoded->instructions[i].shape;
		if (!keeps_lent_registers(shape) && !blocks[block].later_rounds)
			arch_emit_reclaim(&hot);
		if (i == probe_before)
			emit_block_probe(&hot, block, shape);
		if (shape->kind == REPEATED)
			arch_emit_before_repeat();
		pc_map[i].lent = arch_emit_lend(&decoded->instructions[i]);
		pc_map[i].offset = code_offset(&hot) - body;
		if (shape->needs_guard)
			arch_emit_guard(block, i);
		if (tools.watch_instructions) {
			struct probe at = probe_in(&hot, block, &decoded->instructions[i]);
			at.flags_are_dead = flags_are_dead(decoded, i);
			at.dead_register = shape->dead_register;
			at.decoded = decoded;
			emit_instruction_probes(&at);
		}
		if (i + 1 < decoded->length)
			arch_emit_copy(&decoded->instructions[i], &pc_map[i]);
	}
}

static void end_body(uint32_t block)
{
	blocks[block].translated_size = code_offset(&hot) - blocks[block].body;
}

bool is_short_loop(const struct basic_block *decoded)
{
	enum { MAX_LENGTH = 20 };
	const struct instruction *last = last_instruction(decoded);
	return last->shape.kind == CONDITIONAL_JUMP && decoded->length <= MAX_LENGTH &&
	       arch_branch_target(last) == decoded->instructions[0].address &&
	       is_in_range(decoded, instruction_end(last)) && !decoded->is_volatile;
}

//		(the body)
//		jncc leave
// and among the cold code:
//	leave:	(take the later rounds off the instruction counter)
//		(block hooks, for the rounds so far)
//		jmp what follows the loop
void emit_early_round(uint32_t block, const struct basic_block *decoded)
{
	const struct instruction *last = last_instruction(decoded);
	begin_body(block, decoded, PROBE_ON_EXIT);
	arch_emit_jump(&hot, arch_branch_condition(last, false), code_offset(&cold));
	end_body(block);
	arch_emit_reclaim(&cold);
	arch_emit_advance(&cold, -blocks[block].later_rounds * decoded->length);
	emit_block_probe(&cold, block, NULL);
	emit_link(&cold, ALWAYS, instruction_end(last), 0);
}

// A direct call only leaves its return address. An indirect one:
//		(load the target, and leave the return address)
//		(skip if the target is the leaf)
//		(call hooks, and the lookup)
//	skip:	(unspill)
void emit_inlined_call(uint32_t block, const struct basic_block *decoded, uint64_t leaf,
		       bool notes_stack)
{
	const struct instruction *call = last_instruction(decoded);
	blocks[block].notes_stack = notes_stack;
	begin_body(block, decoded, place_probe(decoded));
	if (call->shape.kind == INDIRECT_CALL)
		arch_emit_load_target(call, last_pc_entry(block));
	arch_emit_return_address(call);
	arch_emit_reclaim(&hot);
	if (call->shape.kind == INDIRECT_CALL) {
		uint8_t *skip = arch_emit_skip_if_target(leaf);
		struct probe at = probe_in(&hot, block, call);
		CALL_HOOKS(call, &at);
		emit_lookup(block);
		arch_end_skip(skip);
		arch_emit_unspill(&hot);
	}
	if (notes_stack)
		arch_emit_note_stack();
	end_body(block);
}

void emit_inlined_body(uint32_t block, const struct basic_block *decoded, uint64_t expected_return)
{
	const struct instruction *last = last_instruction(decoded);
	begin_body(block, decoded, place_probe(decoded));
	if (last->shape.kind == PLAIN)
		arch_emit_copy(last, last_pc_entry(block));
	else if (last->shape.kind == RETURN)
		arch_emit_inlined_return(block, last_pc_entry(block), expected_return);
	arch_emit_reclaim(&hot);
	end_body(block);
}

void emit_first_call(uint32_t block, const struct basic_block *decoded)
{
	begin_body(block, decoded, place_probe(decoded));
	arch_emit_load_target(last_instruction(decoded), last_pc_entry(block));
	arch_emit_reclaim(&hot);
	arch_emit_exit_with_target(&hot, EXIT_FIRST_CALL, block);
	end_body(block);
}

enum fall_through emit_body(uint32_t block, const struct basic_block *decoded)
{
	begin_body(block, decoded, place_probe(decoded));
	enum fall_through result = emit_last(block, decoded);
	end_body(block);
	uint64_t next = instruction_end(last_instruction(decoded));
	if (is_in_range(decoded, next))
		return result;
	if (result == FALLS_THROUGH)
		emit_branch(block, decoded, ALWAYS, next);
	return NO_FALL_THROUGH;
}
