#include "unwind/walk.h"

#include "unwind/expression.h"

enum { MAX_STACK_CHANGES = 64, MAX_FRAME_POINTER_DISTANCE = 1 << 20 };

struct walker {
	const struct arch *arch;
	struct stack_memory *memory;
	struct unwind_state state;
};

static uint64_t bit(unsigned number)
{
	return UINT64_C(1) << number;
}

static void enter_caller(struct walker *w, uint64_t pc, uint64_t sp)
{
	w->state.registers.value[w->arch->dwarf_pc] = pc;
	w->state.registers.value[w->arch->dwarf_sp] = sp;
	w->state.known |= bit(w->arch->dwarf_pc) | bit(w->arch->dwarf_sp);
}

// In an epilogue the rules still name the slots of registers that were popped already. Those lie
// below the stack pointer, where no copy reaches, and the register itself has the value again.
static bool is_popped(const struct walker *w, uint64_t slot)
{
	enum { RED_ZONE = 128 };
	uint64_t sp = w->state.registers.value[w->arch->dwarf_sp];
	return slot < sp && sp - slot <= RED_ZONE;
}

static bool step_flat(struct walker *w, const struct rule *rule)
{
	struct unwind_state *state = &w->state;
	if (!(state->known & bit(rule->cfa_register)))
		return false;
	uint64_t cfa = state->registers.value[rule->cfa_register] + rule->cfa_offset;
	uint64_t return_address;
	if (!stack_memory_read(w->memory, cfa + rule->return_offset, &return_address))
		return false;
	state->known &= w->arch->callee_saved;
	for (size_t i = 0; i < rule->saved_count; i++) {
		unsigned number = rule->saved_registers[i];
		uint64_t slot = cfa + rule->saved_offsets[i];
		if (is_popped(w, slot))
			continue;
		if (!stack_memory_read(w->memory, slot, &state->registers.value[number]))
			return false;
		state->known |= bit(number);
	}
	enter_caller(w, return_address, cfa);
	return true;
}

static bool recover_register(struct walker *w, Dwarf_Frame *frame, int number, uint64_t cfa,
			     uint64_t *value)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
	struct expression_result result = { 0 };
	if (dwarf_frame_register(frame, number, room, &ops, &count) != 0 ||
	    (count && !expression_evaluate(ops, count, &w->state, cfa, w->memory, &result)))
		return false;
	bool preserved = w->arch->callee_saved & bit(number);
	if (!count || (preserved && result.is_address && is_popped(w, result.value))) {
		*value = w->state.registers.value[number];
		return preserved && (w->state.known & bit(number));
	}
	*value = result.value;
	return !result.is_address || stack_memory_read(w->memory, result.value, value);
}

static bool step_general(struct walker *w, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;
	struct expression_result cfa;
	int return_register = dwarf_frame_info(frame, NULL, NULL, NULL);
	if (return_register < 0 || return_register >= w->arch->register_count ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 ||
	    !expression_evaluate(ops, count, &w->state, 0, w->memory, &cfa))
		return false;
	struct unwind_state caller = { .known = 0 };
	for (int number = 0; number < w->arch->register_count; number++)
		if (recover_register(w, frame, number, cfa.value, &caller.registers.value[number]))
			caller.known |= bit(number);
	if (!(caller.known & bit(return_register)))
		return false;
	w->state = caller;
	enter_caller(w, caller.registers.value[return_register],
		     caller.known & bit(w->arch->dwarf_sp)
			     ? caller.registers.value[w->arch->dwarf_sp]
			     : cfa.value);
	return true;
}

// A guess: if the code keeps no frame pointer, the register is its caller's and frames are skipped.
static bool step_frame_pointer(struct walker *w)
{
	uint64_t *fp = &w->state.registers.value[w->arch->dwarf_fp];
	uint64_t record = *fp;
	uint64_t distance = record - w->state.registers.value[w->arch->dwarf_sp];
	uint64_t return_address;
	if (!(w->state.known & bit(w->arch->dwarf_fp)) || record % sizeof(uint64_t) ||
	    distance > MAX_FRAME_POINTER_DISTANCE ||
	    !stack_memory_read(w->memory, record + sizeof(uint64_t), &return_address) ||
	    !stack_memory_read(w->memory, record, fp))
		return false;
	w->state.known = bit(w->arch->dwarf_fp);
	enter_caller(w, return_address, record + 2 * sizeof(uint64_t));
	return true;
}

static bool step(struct walker *w, const struct rule *rule)
{
	w->memory->missing = 0;
	if (rule->kind == RULE_FLAT)
		return step_flat(w, rule);
	return rule->kind == RULE_GENERAL ? step_general(w, rule->frame) : step_frame_pointer(w);
}

static enum stack_end walk_frames(struct walker *w, code_finder *find_code, void *context,
				  struct walk *out)
{
	static const struct rule no_rule = { .kind = RULE_NONE };
	const struct code_region *region = NULL;
	bool interrupted = true; // the frame stands at an instruction, not after a call
	bool guessed = false;
	for (size_t stack_changes = 0; out->frames.count < WALK_MAX_DEPTH;) {
		uint64_t address = w->state.registers.value[w->arch->dwarf_pc] - !interrupted;
		if (!region || address < region->start || address >= region->end)
			region = find_code(context, address);
		if (!region)
			return STACK_CUT_NO_UNWIND_DATA;
		address -= region->bias;
		const struct rule *rule =
			region->rules ? rule_table_find(region->rules, address) : &no_rule;
		// A handler returns to the first instruction of the signal trampoline, not after a
		// call.
		address += rule->is_signal_frame && !interrupted;
		array_push(&out->frames, (struct location){ region->module, address });
		out->last_sp = w->state.registers.value[w->arch->dwarf_sp];
		if (rule->kind == RULE_ROOT)
			return guessed ? STACK_INFERRED : STACK_COMPLETE;

		if (!step(w, rule))
			return w->memory->missing && !w->memory->stopped_tid
				       ? STACK_CUT_WINDOW
				       : STACK_CUT_NO_UNWIND_DATA;
		guessed |= rule->kind == RULE_NONE;
		interrupted = rule->is_signal_frame;
		if (w->state.registers.value[w->arch->dwarf_sp] <= out->last_sp) {
			if (rule->kind != RULE_GENERAL || ++stack_changes > MAX_STACK_CHANGES)
				return STACK_CUT_NO_UNWIND_DATA;
			out->changed_stacks = true;
		}
	}
	return STACK_CUT_TOO_DEEP;
}

void walk_stack(const struct arch *arch, const struct registers *registers,
		struct stack_memory *memory, code_finder *find_code, void *context,
		struct walk *out)
{
	struct walker walker = { arch, memory, { *registers, bit(arch->register_count) - 1 } };
	out->frames.count = 0;
	out->changed_stacks = false;
	out->last_sp = registers->value[arch->dwarf_sp];
	out->end = walk_frames(&walker, find_code, context, out);
}
