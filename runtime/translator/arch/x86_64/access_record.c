// Writes the code that appends a record to the access log.
#include "translator/arch/x86_64/accesses.h"
#include "translator/arch/x86_64/emit.h"
#include "translator/engine/access_log.h"

struct record {
	struct code *code;
	enum reg cursor;
	int first_word; // that is written
};

static bool is_one_register(const struct address_form *value)
{
	return value->index == NO_REGISTER && !value->is_narrow;
}

// The operand [cursor + a word of the record], after its opcode.
static void emit_word_operand(const struct record *record, uint8_t reg, int word)
{
	word -= record->first_word;
	bool has_displacement = word || (record->cursor & 7) == RBP;
	EMIT(record->code, has_displacement << 6 | (reg & 7) << 3 | (record->cursor & 7));
	if ((record->cursor & 7) == RSP)
		EMIT(record->code, 0x24);
	if (has_displacement)
		EMIT(record->code, word * sizeof(uint64_t));
}

static void emit_on_word(const struct record *record, uint8_t opcode, uint8_t reg, int word)
{
	EMIT(record->code, 0x48 | reg >> 3 << 2 | record->cursor >> 3, opcode);
	emit_word_operand(record, reg, word);
}

//	vmovdqu [indices], ymm	; or vmovdqu64 with a zmm, if the mask is one of AVX-512
// The displacement has 32 bits, because AVX-512 scales a short one.
static void emit_indices(const struct record *record, uint8_t vector, bool is_evex)
{
	uint8_t extensions = (vector & 8 ? 0 : 0x80) | 0x40 | (record->cursor & 8 ? 0 : 0x20);
	if (is_evex)
		EMIT(record->code, 0x62, extensions | (vector & 16 ? 0x01 : 0x11), 0xfe, 0x48,
		     0x7f);
	else
		EMIT(record->code, 0xc4, extensions | 0x01, 0x7e, 0x7f);
	EMIT(record->code, 0x84 | (vector & 7) << 3, 0x20 | (record->cursor & 7));
	emit32(record->code, (FIRST_INDEX_WORD - record->first_word) * sizeof(uint64_t));
}

//	mov [word], register	; for each value that is one
//	lea rcx, [value]	; for each other
//	mov [word], rcx
//	kmov rcx, mask		; or vmovmskps
//	mov [word], rcx
static void emit_values(const struct record *record, const struct access_plan *plan)
{
	for (int i = 0; i < plan->value_count; i++)
		if (is_one_register(&plan->values[i]))
			emit_on_word(record, OP_STORE, plan->values[i].base, i + 1);
	bool has_rcx = true;
	for (int i = 0; i < plan->value_count; i++) {
		if (is_one_register(&plan->values[i]))
			continue;
		if (!has_rcx && registers_in(&plan->values[i], 1) & 1 << RCX)
			emit_thread_access(record->code, OP_LOAD, RCX, OUTER_SLOT);
		emit_address(record->code, RCX, plan->values[i]);
		emit_on_word(record, OP_STORE, RCX, i + 1);
		has_rcx = false;
	}
	if (!plan->mask)
		return;
	struct mask mask = (union mask_handle){ .handle = plan->mask }.mask;
	mask_write_reader(mask, record->code->at);
	record->code->at += MASK_READER_SIZE;
	emit_on_word(record, OP_STORE, RCX, MASK_WORD);
	if (plan->accesses[0].kind == GATHERED_ACCESS)
		emit_indices(record, plan->index_vector, !mask.lane_bits);
}

// Where the flags are dead:
//	again:	mov cursor, gs:[log]
//		test cursor, cursor	; 16 bits of it
//		js cold
// and elsewhere:
//	again:	movsx ecx, byte gs:[log + 1]
//		movzx ecx, ch
//		jrcxz room
//		jmp cold
//	room:	mov cursor, gs:[log]
// The cold code has the callback, and jumps back.
static void emit_cursor(const struct probe *at, const struct record *record, uint32_t offset,
			tool_callback *when_full)
{
	_Static_assert(ACCESS_LOG_FULL == 0x8000, "it is tested as a sign");
	enum { IF_NEGATIVE = 8 };
	struct code *code = at->code;
	uint32_t again = code_offset(code);
	if (when_full && !at->flags_are_dead) {
		EMIT(code, 0x65, 0x0f, 0xbe);
		emit_thread_operand(code, RCX, offset + 1, 0);
		EMIT(code, 0x0f, 0xb6, 0xcd, 0xe3, 1 + sizeof(uint32_t));
		emit_fixed_jump(code, ALWAYS, code_offset(&cold));
	}
	emit_thread_access(code, OP_LOAD, record->cursor, offset);
	if (when_full && at->flags_are_dead) {
		EMIT(code, 0x66);
		if (record->cursor >= R8)
			EMIT(code, 0x45);
		EMIT(code, 0x85, 0xc0 | (record->cursor & 7) * 9);
		emit_fixed_jump(code, (enum condition)IF_NEGATIVE, code_offset(&cold));
	}
	if (when_full) {
		tool_emit_callback(&(struct probe){ &cold, at->block }, when_full);
		emit_fixed_jump(&cold, ALWAYS, again);
	}
}

static void emit_tag(const struct record *record, uint32_t tag)
{
	if (record->cursor >= R8)
		EMIT(record->code, 0x41);
	EMIT(record->code, OP_STORE_NUMBER);
	emit_word_operand(record, 0, 0);
	emit32(record->code, tag);
}

//	(spill the cursor's register unless it is dead, and rcx if that is needed)
//	(load the cursor)
//	mov dword [cursor], tag
//	(the values)
//	lea cursor, [cursor + size]
//	mov gs:[log], cursor
//	(unspill)
void arch_emit_access_record(const struct probe *at, uint32_t offset, uint32_t tag,
			     const struct access_plan *plan, tool_callback *when_full)
{
	struct code *code = at->code;
	uint32_t needed = registers_in(plan->values, plan->value_count);
	bool computes = plan->mask, tests_in_rcx = when_full && !at->flags_are_dead;
	for (int i = 0; i < plan->value_count; i++)
		computes |= !is_one_register(&plan->values[i]);
	uint32_t taken =
		needed | computes << RCX | 1 << RSP | 1 << TOP_REGISTER | 1 << NOW_REGISTER;
	uint8_t dead = at->dead_register;
	enum reg cursor = taken & 1 << RCX ? __builtin_ctz(~taken) : RCX;
	if (dead != NO_REGISTER && !(taken & 1 << dead) && !(tests_in_rcx && cursor == RCX))
		cursor = dead;
	bool spills_rcx = cursor != RCX && (computes || tests_in_rcx);
	struct record record = { code, cursor, !tag };
	enum { OP_ADDRESS = 0x8d };

	if (cursor != dead)
		emit_thread_access(code, OP_STORE, cursor, SPILL_SLOT);
	if (spills_rcx)
		emit_thread_access(code, OP_STORE, RCX, OUTER_SLOT);
	emit_cursor(at, &record, offset, when_full);
	if (tests_in_rcx && needed & 1 << RCX)
		emit_thread_access(code, OP_LOAD, RCX, OUTER_SLOT);
	if (tag)
		emit_tag(&record, tag);
	emit_values(&record, plan);
	emit_on_word(&record, OP_ADDRESS, cursor, plan->word_count);
	emit_thread_access(code, OP_STORE, cursor, offset);
	if (spills_rcx && (computes || !(needed & 1 << RCX)))
		emit_thread_access(code, OP_LOAD, RCX, OUTER_SLOT);
	if (cursor != dead)
		emit_thread_access(code, OP_LOAD, cursor, SPILL_SLOT);
}

uint64_t arch_thread_pointer(void)
{
	return fs_base();
}

bool arch_repeats_backwards(const struct thread *thread)
{
	return thread->flags & DIRECTION_FLAG;
}
