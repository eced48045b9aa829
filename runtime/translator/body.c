#include "translator/body.h"

#include "translator/counting.h"
#include "translator/idle_lanes.h"
#include "translator/links.h"

enum { MODRM_REGISTER = 0x38, MODRM_BASE_AND_DISPLACEMENT = 0x80 };

// The bytes beyond its size are overwritten by what follows.
static uint8_t *emit_copy(const struct instruction *instruction)
{
	uint8_t *copy = hot.at;
	memcpy(copy, instruction->bytes, sizeof(instruction->bytes));
	hot.at += instruction->shape.size;
	return copy;
}

static bool is_within_reach(const struct instruction *instruction)
{
	enum { SLACK = 64 };
	int64_t distance = instruction_operand_address(instruction) - (uint64_t)hot.at;
	return !instruction->shape.has_narrow_addresses && fits_32_bits(distance - SLACK) &&
	       fits_32_bits(distance);
}

static void emit_plain(const struct instruction *instruction, struct mark *mark)
{
	const struct shape *shape = &instruction->shape;
	if (!shape->relative_at) {
		emit_copy(instruction);
	} else if (is_within_reach(instruction)) {
		uint8_t *copy = emit_copy(instruction);
		int32_t displacement = instruction_operand_address(instruction) - (uint64_t)hot.at;
		memcpy(copy + shape->relative_at, &displacement, sizeof(displacement));
	} else {
		enum reg base = mark->lent = shape->spare_register;
		emit_thread_access(&hot, OP_STORE, base, IN_THREAD(spilled_other));
		emit_set_register(&hot, base, instruction_end(instruction));
		uint8_t *modrm = emit_copy(instruction) + shape->modrm_at;
		*modrm = MODRM_BASE_AND_DISPLACEMENT | (*modrm & MODRM_REGISTER) | (base & 7);
		emit_thread_access(&hot, OP_LOAD, base, IN_THREAD(spilled_other));
	}
}

// Spills, and loads the target of an indirect branch into rdx.
static void emit_target(const struct instruction *instruction, struct mark *mark)
{
	const struct shape *shape = &instruction->shape;
	mark->lent = LENDS_RCX_AND_RDX;
	emit_spill(&hot);
	bool is_far = shape->relative_at && !is_within_reach(instruction);
	if (is_far)
		emit_set_register(&hot, RDX, instruction_operand_address(instruction));
	if (shape->uses_fs)
		EMIT(&hot, 0x64);
	if (shape->has_narrow_addresses)
		EMIT(&hot, 0x67);
	if (is_far) {
		EMIT(&hot, 0x48, OP_LOAD, 0x12); // mov rdx, [rdx]
		return;
	}
	EMIT(&hot, 0x48 | shape->rex, OP_LOAD,
	     (instruction->bytes[shape->modrm_at] & ~MODRM_REGISTER) | RDX << 3);
	if (shape->relative_at)
		emit32(&hot, instruction_operand_address(instruction) -
				     (uint64_t)(hot.at + sizeof(uint32_t)));
	else
		for (int i = shape->modrm_at + 1; i < shape->size; i++)
			EMIT(&hot, instruction->bytes[i]);
}

static void emit_exit_with_target(uint32_t block, const struct source *source, enum exit_kind kind)
{
	emit_target(source_last(source), &block_marks(block)[source->length - 1]);
	emit_thread_access(&hot, OP_STORE, RDX, IN_THREAD(target));
	emit_spilled_exit(&hot, kind, block);
}

static void emit_push(uint64_t value)
{
	if (fits_32_bits(value)) {
		EMIT(&hot, 0x68);
		emit32(&hot, value);
		return;
	}
	EMIT(&hot, 0xff, 0x35); // push [rip + constant]
	emit32(&hot, cold.at - (hot.at + sizeof(uint32_t)));
	emit64(&cold, value);
}

static void emit_logged_link(struct code *code, uint64_t target, uint32_t site)
{
	emit_thread_store32(code, IN_THREAD(site), site);
	emit_link(code, ALWAYS, target, site);
}

static void emit_logged_table_jump(enum entrance table, uint32_t site)
{
	emit_thread_store32(&hot, IN_THREAD(site), site);
	emit_table_jump(&hot, table);
}

static void emit_branch(uint32_t block, const struct source *source, enum condition condition,
			uint64_t target)
{
	if (source_range_holds(source, target)) {
		emit_link(&hot, condition, target, 0);
		return;
	}
	if (condition != ALWAYS)
		emit_jump(&hot, condition, code_offset(&cold));
	emit_logged_link(condition == ALWAYS ? &hot : &cold, target,
			 wire_site(WIRE_JUMP, block, 0));
}

static void emit_counted_jump(uint32_t block, const struct source *source)
{
	const struct instruction *instruction = source_last(source);
	if (instruction->shape.has_narrow_addresses)
		EMIT(&hot, 0x67);
	EMIT(&hot, branch_opcode(instruction), 2, 0xeb, 0); // when taken, over a short jmp
	uint8_t *after = hot.at;
	emit_branch(block, source, ALWAYS, branch_target(instruction));
	after[-1] = hot.at - after;
}

// A call of the next instruction only asks where it is.
static bool is_real_call(const struct source *source)
{
	const struct instruction *last = source_last(source);
	return last->shape.kind == CALL &&
	       (instruction_immediate(last) || !source_range_holds(source, instruction_end(last)));
}

static enum sequel emit_last(uint32_t block, const struct source *source, struct mark *mark)
{
	const struct instruction *last = source_last(source);
	uint32_t call_site = wire_site(WIRE_CALL, block, source->length);
	switch (last->shape.kind) {
	case PLAIN:
	case INVALID_OPCODE:
		emit_plain(last, mark);
		return RUNS_ON;
	case REPEATED:
		emit_copy(last);
		emit_spill(&hot);
		emit_repeat_event(block, last->shape.has_narrow_addresses);
		emit_unspill(&hot);
		return RUNS_ON;
	case TRANSACTION: // it aborts at once, as any may
		emit_set_register(&hot, RAX, 0);
		__attribute__((fallthrough));
	case JUMP:
		emit_branch(block, source, ALWAYS, branch_target(last));
		return NO_SEQUEL;
	case CONDITIONAL_JUMP:
		emit_branch(block, source, branch_opcode(last) & 15, branch_target(last));
		return RUNS_ON;
	case COUNTED_JUMP:
		emit_counted_jump(block, source);
		return RUNS_ON;
	case CALL:
		emit_push(instruction_end(last));
		if (!is_real_call(source))
			return RUNS_ON;
		emit_logged_link(&hot, branch_target(last), call_site);
		return RETURNS_HERE;
	case INDIRECT_CALL:
		emit_target(last, mark);
		emit_push(instruction_end(last));
		emit_logged_table_jump(FROM_CALL, call_site);
		return RETURNS_HERE;
	case INDIRECT_JUMP:
		emit_target(last, mark);
		emit_logged_table_jump(FROM_JUMP, wire_site(WIRE_JUMP, block, 0));
		return NO_SEQUEL;
	case RETURN:
		mark->lent = LENDS_RCX_AND_RDX;
		emit_spill(&hot);
		emit_return(block, instruction_immediate(last));
		return NO_SEQUEL;
	case UNWINDING_JUMP:
		emit_exit_with_target(block, source, EXIT_SPECIAL);
		return NO_SEQUEL;
	default:
		emit_exit(&hot, EXIT_SPECIAL, block);
		return NO_SEQUEL;
	}
}

static void emit_flags_restore(struct code *code)
{
	EMIT(code, 0x04, 0x7f, 0x9e); // add al, 127; sahf
	emit_thread_access(code, OP_LOAD, RAX, IN_THREAD(spilled_other));
}

// Leaves the cache unless the program's bytes are still the ones that were translated.
static void emit_source_check(uint32_t block, const struct source *source)
{
	uint8_t bytes[(WIRE_MAX_BLOCK_LENGTH + 1) * MAX_INSTRUCTION_SIZE + 1];
	uint64_t start = blocks[block].address;
	uint32_t size = blocks[block].size;
	for (const struct instruction *from = source->instructions; from <= source_last(source);
	     from++)
		memcpy(bytes + (from->address - start), from->bytes, sizeof(from->bytes));
	uint32_t changed = code_offset(&cold);
	emit_flags_restore(&cold);
	emit_thread_access(&cold, OP_LOAD, RDX, IN_THREAD(spilled_rdx));
	emit_exit(&cold, EXIT_CHANGED, block);

	emit_thread_access(&hot, OP_STORE, RAX, IN_THREAD(spilled_other));
	emit_thread_access(&hot, OP_STORE, RDX, IN_THREAD(spilled_rdx));
	EMIT(&hot, 0x9f, 0x0f, 0x90, 0xc0); // lahf; seto al
	emit_set_register(&hot, RDX, start);
	uint32_t step = size >= sizeof(uint32_t) ? sizeof(uint32_t) : 1;
	for (uint32_t done = 0; done < size; done += step) {
		uint32_t at = MIN(done, size - step);
		EMIT(&hot, step == 1 ? 0x80 : 0x81, 0xba); // cmp [rdx + at], number
		emit32(&hot, at);
		memcpy(hot.at, bytes + at, sizeof(uint32_t));
		hot.at += step;
		emit_jump(&hot, IF_NOT_EQUAL, changed);
	}
	emit_flags_restore(&hot);
	emit_thread_access(&hot, OP_LOAD, RDX, IN_THREAD(spilled_rdx));
}

// Leaves the cache before a popf that would set the trap flag.
static void emit_trap_flag_check(uint32_t block, int index)
{
	EMIT(&hot, 0xf6, 0x44, 0x24, 1, TRAP_FLAG >> 8); // test byte [rsp + 1], flag
	emit_jump(&hot, IF_NOT_EQUAL, code_offset(&cold));
	emit_thread_store32(&cold, IN_THREAD(completed), index);
	emit_exit(&cold, EXIT_TRAP_FLAG, block);
}

// The instruction before which counting is cheapest.
static uint8_t place_counter(const struct source *source)
{
	uint8_t place = 0;
	for (int i = 0; i < source->length && !shared->logs_every_block; i++) {
		if (source->instructions[i].shape.kills_flags)
			return i;
		if (source->instructions[i].shape.dead_register != NO_REGISTER)
			place = i;
	}
	return place;
}

static void emit_all_but_last(uint32_t block, const struct source *source)
{
	uint32_t body = blocks[block].body = code_offset(&hot);
	struct mark *marks = block_marks(block);
	if (source->is_volatile)
		emit_source_check(block, source);
	for (int i = 0; i < source->length; i++) {
		const struct shape *shape = &source->instructions[i].shape;
		if (i == blocks[block].counted_before && shared->logs_every_block)
			emit_block_event(block);
		else if (i == blocks[block].counted_before)
			emit_counter(&hot, block, shape->kills_flags, shape->dead_register);
		if (shape->kind == REPEATED)
			emit_thread_access(&hot, OP_STORE, RCX, IN_THREAD(rcx_before_repeat));
		marks[i].offset = code_offset(&hot) - body;
		if (shape->pops_flags)
			emit_trap_flag_check(block, i);
		if (shared->counts_idle_lanes)
			emit_idle_lane_count(source, i);
		if (i + 1 < source->length)
			emit_plain(&source->instructions[i], &marks[i]);
	}
}

bool is_short_loop(const struct source *source)
{
	enum { MAX_LENGTH = 20 };
	const struct instruction *last = source_last(source);
	return last->shape.kind == CONDITIONAL_JUMP && source->length <= MAX_LENGTH &&
	       branch_target(last) == source->instructions[0].address &&
	       source_range_holds(source, instruction_end(last)) && !source->is_volatile &&
	       !shared->logs_every_block;
}

void emit_early_round(uint32_t block, const struct source *source)
{
	enum { OPPOSITE = 1 };
	const struct instruction *last = source_last(source);
	blocks[block].counted_before = NOT_COUNTED_INSIDE;
	emit_all_but_last(block, source);
	emit_jump(&hot, (branch_opcode(last) & 15) ^ OPPOSITE, code_offset(&cold));
	blocks[block].translated_size = code_offset(&hot) - blocks[block].body;
	emit_counter(&cold, block, false, NO_REGISTER);
	emit_link(&cold, ALWAYS, instruction_end(last), 0);
}

void emit_silent_call(uint32_t block, const struct source *source, uint64_t leaf, bool notes_stack)
{
	const struct instruction *call = source_last(source);
	blocks[block].counted_before = NOT_COUNTED_INSIDE;
	blocks[block].notes_stack = notes_stack;
	emit_all_but_last(block, source);
	if (call->shape.kind == INDIRECT_CALL)
		emit_target(call, &block_marks(block)[source->length - 1]);
	emit_push(instruction_end(call));
	if (call->shape.kind == INDIRECT_CALL) {
		uint8_t *after = emit_skip_if_equal(RDX, leaf);
		emit_logged_table_jump(FROM_CALL, wire_site(WIRE_CALL, block, source->length));
		after[-1] = hot.at - after;
		emit_unspill(&hot);
	}
	if (notes_stack)
		emit_thread_access(&hot, OP_STORE, RSP, IN_THREAD(stack_at_call));
	blocks[block].translated_size = code_offset(&hot) - blocks[block].body;
}

static void emit_return_check(uint32_t block, struct mark *mark, uint64_t expected_return)
{
	uint32_t mismatch = code_offset(&cold);
	emit_thread_access(&cold, OP_LOAD, RCX, IN_THREAD(spilled_other));
	emit_exit(&cold, EXIT_DIVERTED, block);

	mark->lent = RCX;
	emit_thread_access(&hot, OP_STORE, RCX, IN_THREAD(spilled_other));
	EMIT(&hot, 0x48, OP_LOAD, 0x0c, 0x24); // mov rcx, [rsp]
	uint8_t *after = emit_skip_if_equal(RCX, expected_return);
	emit_jump(&hot, ALWAYS, mismatch);
	after[-1] = hot.at - after;
	emit_thread_access(&hot, OP_LOAD, RCX, IN_THREAD(spilled_other));
}

void emit_silent_body(uint32_t block, const struct source *source, uint64_t expected_return)
{
	const struct instruction *last = source_last(source);
	struct mark *mark = &block_marks(block)[source->length - 1];
	blocks[block].counted_before = place_counter(source);
	emit_all_but_last(block, source);
	if (last->shape.kind == PLAIN) {
		emit_plain(last, mark);
	} else if (last->shape.kind == RETURN) {
		if (expected_return)
			emit_return_check(block, mark, expected_return);
		EMIT(&hot, 0x48, 0x8d, 0x64, 0x24, sizeof(uint64_t)); // lea rsp, [rsp + 8]
	}
	blocks[block].translated_size = code_offset(&hot) - blocks[block].body;
}

void emit_probing_call(uint32_t block, const struct source *source)
{
	blocks[block].counted_before = NOT_COUNTED_INSIDE;
	emit_all_but_last(block, source);
	emit_exit_with_target(block, source, EXIT_PROBED);
	blocks[block].translated_size = code_offset(&hot) - blocks[block].body;
}

enum sequel emit_body(uint32_t block, const struct source *source)
{
	enum instruction_kind last = source_last(source)->shape.kind;
	bool ends_in_event = last == REPEATED || last >= INDIRECT_CALL || is_real_call(source);
	blocks[block].counted_before = ends_in_event ? NOT_COUNTED_INSIDE : place_counter(source);
	emit_all_but_last(block, source);
	enum sequel sequel = emit_last(block, source, &block_marks(block)[source->length - 1]);
	blocks[block].translated_size = code_offset(&hot) - blocks[block].body;
	uint64_t next = instruction_end(source_last(source));
	if (source_range_holds(source, next))
		return sequel;
	if (sequel == RUNS_ON)
		emit_branch(block, source, ALWAYS, next);
	return NO_SEQUEL;
}
