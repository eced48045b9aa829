#include "unwind/walk.h"

#include "unwind/expression.h"

enum { MAX_STACK_CHANGES = 64, MAX_FRAME_POINTER_DISTANCE = 1 << 20, CFA_ALIGNMENT = 16 };

struct walker {
	const struct arch *arch;
	struct stack_memory *memory;
	struct unwind_state state;
	uint64_t address_mask;
	bool sp_is_lower_bound; // after a step through a frame record that floats
	bool left_frame_record; // the last step was inferred, and agrees with the frame pointer
};

static const struct rule no_rule = { .kind = RULE_NONE };

static uint64_t bit(unsigned number)
{
	return UINT64_C(1) << number;
}

static void enter_caller(struct walker *w, uint64_t pc, uint64_t sp)
{
	w->state.registers.value[w->arch->dwarf_pc] = pc & w->address_mask;
	w->state.registers.value[w->arch->dwarf_sp] = sp;
	w->state.known |= bit(w->arch->dwarf_pc) | bit(w->arch->dwarf_sp);
	w->sp_is_lower_bound = false;
}

// In an epilogue the rules still name the slots of registers that were popped already. Those lie
// below the stack pointer, where no copy reaches, and the register itself has the value again.
static bool is_popped(const struct walker *w, uint64_t slot)
{
	enum { RED_ZONE = 128 };
	uint64_t sp = w->state.registers.value[w->arch->dwarf_sp];
	return slot < sp && sp - slot <= RED_ZONE;
}

static bool find_flat_cfa(const struct walker *w, const struct rule *rule, uint64_t *cfa)
{
	const uint64_t *registers = w->state.registers.value;
	if (!w->sp_is_lower_bound || rule->cfa_register != w->arch->dwarf_sp) {
		*cfa = registers[rule->cfa_register] + rule->cfa_offset;
		return w->state.known & bit(rule->cfa_register);
	}
	// The frame pointer leads to the slot where this frame saved the one before.
	for (size_t i = 0; i < rule->saved_count; i++) {
		if (rule->saved_registers[i] == w->arch->dwarf_fp) {
			*cfa = registers[w->arch->dwarf_fp] - rule->saved_offsets[i];
			return true;
		}
	}
	return false;
}

static bool find_return_address(struct walker *w, const struct rule *rule, uint64_t cfa,
				uint64_t *address)
{
	if (!rule->return_register)
		return stack_memory_read(w->memory, cfa + rule->return_offset, address);
	*address = w->state.registers.value[rule->return_register];
	return w->state.known & bit(rule->return_register);
}

static bool step_flat(struct walker *w, const struct rule *rule)
{
	struct unwind_state *state = &w->state;
	uint64_t cfa;
	uint64_t return_address;
	if (!find_flat_cfa(w, rule, &cfa) || !find_return_address(w, rule, cfa, &return_address))
		return false;
	if (rule->needs_aligned_cfa && cfa % CFA_ALIGNMENT)
		return false;
	state->known &= w->arch->callee_saved & ~(uint64_t)rule->lost_registers;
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
		bool holds_return =
			w->arch->dwarf_link && number == dwarf_frame_info(frame, NULL, NULL, NULL);
		return (preserved || holds_return) && (w->state.known & bit(number));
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
	if (w->sp_is_lower_bound || return_register < 0 ||
	    return_register >= w->arch->register_count ||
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
	// The call has overwritten the caller's link register, so its value there is unknown.
	if (w->arch->dwarf_link)
		w->state.known &= ~bit(return_register);
	return true;
}

static bool step_signal_return(struct walker *w)
{
	const struct arch *arch = w->arch;
	uint64_t saved = w->state.registers.value[arch->dwarf_sp] + arch->signal_registers_offset;
	if (w->sp_is_lower_bound)
		return false;
	for (size_t i = 0; i < arch->register_count; i++) {
		size_t word =
			arch->signal_words ? arch->signal_words[i] : arch->registers[i].ptrace_word;
		if (!stack_memory_read(w->memory, saved + word * sizeof(uint64_t),
				       &w->state.registers.value[i]))
			return false;
	}
	w->state.known = bit(arch->register_count) - 1;
	return true;
}

// On RISC-V, GCC lets a leaf save its frame pointer alone, where the return address would be.
static bool is_record_of_leaf(const struct walker *w, uint64_t last_word)
{
	return w->arch->frame_record_offset && (w->state.known & bit(w->arch->dwarf_link)) &&
	       last_word - w->state.registers.value[w->arch->dwarf_fp] <=
		       MAX_FRAME_POINTER_DISTANCE;
}

// A guess: if the code keeps no frame pointer, the register is its caller's and frames are skipped.
static bool step_frame_pointer(struct walker *w)
{
	uint64_t *fp = &w->state.registers.value[w->arch->dwarf_fp];
	uint64_t record = *fp + w->arch->frame_record_offset;
	uint64_t distance = *fp - w->state.registers.value[w->arch->dwarf_sp];
	uint64_t return_address;
	if (!(w->state.known & bit(w->arch->dwarf_fp)) || record % sizeof(uint64_t) ||
	    distance > MAX_FRAME_POINTER_DISTANCE ||
	    !stack_memory_read(w->memory, record + sizeof(uint64_t), &return_address))
		return false;
	if (is_record_of_leaf(w, return_address)) {
		*fp = return_address;
		return_address = w->state.registers.value[w->arch->dwarf_link];
	} else if (!stack_memory_read(w->memory, record, fp)) {
		return false;
	}
	w->state.known = bit(w->arch->dwarf_fp);
	enter_caller(w, return_address, record + 2 * sizeof(uint64_t));
	w->sp_is_lower_bound = w->arch->frame_record_floats;
	return true;
}

static bool step(struct walker *w, const struct rule *rule)
{
	w->memory->missing = 0;
	if (rule->kind == RULE_FLAT)
		return step_flat(w, rule);
	if (rule->kind == RULE_SIGNAL_RETURN)
		return step_signal_return(w);
	if (rule->kind == RULE_STACK_SWITCH)
		return false;
	return rule->kind == RULE_GENERAL ? step_general(w, rule->frame) : step_frame_pointer(w);
}

// What the last step went by.
enum evidence { BY_UNWIND_DATA, BY_READING_CODE, BY_FRAME_POINTER };

// Checks an inferred step. Only a signal trampoline or the base of a coroutine is returned to
// without a call; and the JVM's interpreter, which pushes its return addresses itself.
static bool can_be_caller(const struct walker *w, const struct code_region *region,
			  const struct rule *rule, uint64_t address)
{
	return rule->is_signal_frame || !region->inference ||
	       (!region->rules && w->left_frame_record) ||
	       inference_may_return_to(region->inference, w->memory->tid, address + 1);
}

// A RULE_NONE leaves the step to the frame pointer.
static const struct rule *infer_rule(const struct walker *w, const struct code_region *region,
				     uint64_t address, bool interrupted)
{
	if (!region->inference)
		return &no_rule;
	const struct rule *rule = inference_find(region->inference, w->memory->tid,
						 address + !interrupted, !interrupted);
	// JIT code may move its caller's stack pointer to make room for arguments. So a chain of
	// frame pointers is followed for as long as the frames can be part of it.
	return !region->rules && w->left_frame_record && rule->saved_count ? &no_rule : rule;
}

static void keep_registers(const struct walker *w, struct frame_registers *out)
{
	const uint64_t *values = w->state.registers.value;
	size_t before = out->words.count;
	array_push(&out->words, values[w->arch->dwarf_sp]);
	for (uint64_t rest = w->arch->callee_saved; rest; rest &= rest - 1) {
		unsigned number = __builtin_ctzll(rest);
		array_push(&out->words, w->state.known & bit(number) ? values[number] : 0);
	}
	out->stride = out->words.count - before;
}

static enum stack_end walk_frames(struct walker *w, code_finder *find_code, void *context,
				  struct walk *out)
{
	const struct code_region *region = NULL;
	bool interrupted = true; // the frame stands at an instruction, not after a call
	bool guessed = false;
	enum evidence last_step = BY_UNWIND_DATA;
	for (size_t stack_changes = 0; out->frames.count < WALK_MAX_DEPTH;) {
		uint64_t address = w->state.registers.value[w->arch->dwarf_pc] - !interrupted;
		if (!region || address < region->start || address >= region->end)
			region = find_code(context, address);
		if (!region)
			return STACK_CUT_NO_UNWIND_DATA;
		address -= region->bias;
		const struct rule *rule =
			region->rules ? rule_table_find(region->rules, address) : &no_rule;
		if (last_step != BY_UNWIND_DATA && !can_be_caller(w, region, rule, address))
			return STACK_CUT_NO_UNWIND_DATA;
		// The first frame confirms a step that lands exactly on it. All stacks of musl,
		// which has no unwind data, end in such a step.
		guessed |= last_step == BY_FRAME_POINTER ||
			   (last_step == BY_READING_CODE && rule->kind != RULE_ROOT);
		// A handler returns to the first instruction of the signal trampoline, not after a
		// call.
		address += rule->is_signal_frame && !interrupted;
		array_push(&out->frames, (struct location){ region->module, address });
		out->last_sp = w->state.registers.value[w->arch->dwarf_sp];
		if (out->registers)
			keep_registers(w, out->registers);
		if (rule->kind == RULE_ROOT)
			return guessed ? STACK_INFERRED : STACK_COMPLETE;

		last_step = BY_UNWIND_DATA;
		if (rule->kind == RULE_NONE) {
			rule = infer_rule(w, region, address, interrupted);
			last_step = rule->kind == RULE_NONE ? BY_FRAME_POINTER : BY_READING_CODE;
		}
		uint64_t record_end =
			w->state.registers.value[w->arch->dwarf_fp] + 2 * sizeof(uint64_t);
		if (!step(w, rule))
			return w->memory->missing && !w->memory->stopped_tid
				       ? STACK_CUT_WINDOW
				       : STACK_CUT_NO_UNWIND_DATA;
		w->left_frame_record = last_step != BY_UNWIND_DATA &&
				       w->state.registers.value[w->arch->dwarf_sp] == record_end;
		// RISC-V's C library ends a coroutine's stack with a return address of 0.
		if (w->arch->dwarf_link && rule->kind == RULE_GENERAL &&
		    !w->state.registers.value[w->arch->dwarf_pc])
			return guessed ? STACK_INFERRED : STACK_COMPLETE;
		// A function that has a link register to return by may have no frame at all.
		uint64_t least_sp = out->last_sp + !(interrupted && w->arch->dwarf_link);
		interrupted = rule->is_signal_frame;
		if (w->state.registers.value[w->arch->dwarf_sp] < least_sp) {
			bool may_change =
				rule->kind == RULE_GENERAL || rule->kind == RULE_SIGNAL_RETURN;
			if (!may_change || ++stack_changes > MAX_STACK_CHANGES)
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
	struct walker walker = { arch,
				 memory,
				 { *registers, bit(arch->register_count) - 1 },
				 arch_code_address_mask(arch) };
	out->frames.count = 0;
	if (out->registers)
		out->registers->words.count = 0;
	out->changed_stacks = false;
	out->last_sp = registers->value[arch->dwarf_sp];
	out->end = walk_frames(&walker, find_code, context, out);
}
