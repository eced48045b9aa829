// Copies the program's instructions, and rewrites those that cannot run from another address.
#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/emit.h"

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
	return !instruction->shape.encoding.has_narrow_addresses &&
	       fits_32_bits(distance - SLACK) && fits_32_bits(distance);
}

// A displacement from rip is adjusted. If it would no longer fit 32 bits:
//	mov gs:[spill], base
//	mov base, the original rip
//	op ..., [base + displacement]
//	mov base, gs:[spill]
void arch_emit_copy(const struct instruction *instruction, struct pc_entry *entry)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	if (!encoding->relative_at) {
		emit_copy(instruction);
	} else if (is_within_reach(instruction)) {
		uint8_t *copy = emit_copy(instruction);
		int32_t displacement = instruction_operand_address(instruction) - (uint64_t)hot.at;
		memcpy(copy + encoding->relative_at, &displacement, sizeof(displacement));
	} else {
		enum reg base = entry->spilled = encoding->spare_register;
		emit_thread_access(&hot, OP_STORE, base, SPILL_SLOT);
		emit_set_register(&hot, base, instruction_end(instruction));
		uint8_t *modrm = emit_copy(instruction) + encoding->modrm_at;
		*modrm = MODRM_BASE_AND_DISPLACEMENT | (*modrm & MODRM_REGISTER) | (base & 7);
		emit_thread_access(&hot, OP_LOAD, base, SPILL_SLOT);
	}
}

//	(spill rcx and rdx)
//	mov rdx, operand	; or, if it is far: mov rdx, address; mov rdx, [rdx]
void arch_emit_load_target(const struct instruction *instruction, struct pc_entry *entry)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	entry->spilled = SCRATCH_REGISTERS;
	emit_spill(&hot);
	bool is_far = encoding->relative_at && !is_within_reach(instruction);
	if (is_far)
		emit_set_register(&hot, RDX, instruction_operand_address(instruction));
	if (encoding->uses_fs)
		EMIT(&hot, 0x64);
	if (encoding->has_narrow_addresses)
		EMIT(&hot, 0x67);
	if (is_far) {
		EMIT(&hot, 0x48, OP_LOAD, 0x12); // mov rdx, [rdx]
		return;
	}
	EMIT(&hot, 0x48 | encoding->rex, OP_LOAD,
	     (instruction->bytes[encoding->modrm_at] & ~MODRM_REGISTER) | RDX << 3);
	if (encoding->relative_at)
		emit32(&hot, instruction_operand_address(instruction) -
				     (uint64_t)(hot.at + sizeof(uint32_t)));
	else
		for (int i = encoding->modrm_at + 1; i < instruction->shape.size; i++)
			EMIT(&hot, instruction->bytes[i]);
}

//	push value	; or, if it is wide: push [rip + a constant among the cold code]
void arch_emit_return_address(const struct instruction *call)
{
	uint64_t value = instruction_end(call);
	if (fits_32_bits(value)) {
		EMIT(&hot, 0x68);
		emit32(&hot, value);
		return;
	}
	EMIT(&hot, 0xff, 0x35); // push [rip + constant]
	emit32(&hot, cold.at - (hot.at + sizeof(uint32_t)));
	emit64(&cold, value);
}

void arch_emit_stub(const struct basic_block *stub, uint64_t target)
{
	(void)target;
	for (const struct instruction *at = stub->instructions; at < last_instruction(stub); at++) {
		arch_emit_lend(at);
		arch_emit_copy(at, &(struct pc_entry){ 0 });
	}
	arch_emit_reclaim(&hot);
}

//	mov gs:[count_before_repeat], rcx
void arch_emit_before_repeat(void)
{
	emit_thread_access(&hot, OP_STORE, RCX, IN_THREAD(count_before_repeat));
}

uint64_t arch_completed_iterations(const struct thread *thread)
{
	return thread->count_before_repeat - thread->registers[RCX];
}

//	mov rax, 0	; the status of an abort without a cause
void arch_emit_abort(void)
{
	emit_set_register(&hot, RAX, 0);
}

//		loop taken	; or jrcxz, which like it reaches only 127 bytes
//		jmp short skip
//	taken:
uint8_t *arch_emit_skip_unless_taken(const struct instruction *branch)
{
	if (branch->shape.encoding.has_narrow_addresses)
		EMIT(&hot, 0x67);
	EMIT(&hot, branch_opcode(branch), 2, 0xeb, 0);
	return hot.at;
}

//	mov gs:[spill], rax
//	mov gs:[scratch_slots + 8], rdx
//	lahf
//	seto al
//	mov rdx, the block's address
//	cmp dword [rdx + at], bytes	; these two for each four bytes
//	jne cold			; which restores all three, and exits
//	(restore the flags, rax and rdx)
void arch_emit_change_check(uint32_t block, const struct basic_block *decoded)
{
	uint8_t bytes[(WIRE_MAX_BLOCK_LENGTH + 1) * MAX_INSTRUCTION_SIZE + 1];
	uint64_t start = blocks[block].address;
	uint32_t size = blocks[block].size;
	for (const struct instruction *from = decoded->instructions;
	     from <= last_instruction(decoded); from++)
		memcpy(bytes + (from->address - start), from->bytes, sizeof(from->bytes));
	uint32_t changed = code_offset(&cold);
	emit_flags_restore(&cold);
	emit_thread_access(&cold, OP_LOAD, RDX, IN_THREAD(scratch_slots[1]));
	arch_emit_exit(&cold, EXIT_CHANGED, block);

	emit_thread_access(&hot, OP_STORE, RAX, SPILL_SLOT);
	emit_thread_access(&hot, OP_STORE, RDX, IN_THREAD(scratch_slots[1]));
	EMIT(&hot, 0x9f, 0x0f, 0x90, 0xc0); // lahf; seto al
	emit_set_register(&hot, RDX, start);
	uint32_t step = size >= sizeof(uint32_t) ? sizeof(uint32_t) : 1;
	for (uint32_t done = 0; done < size; done += step) {
		uint32_t at = MIN(done, size - step);
		EMIT(&hot, step == 1 ? 0x80 : 0x81, 0xba); // cmp [rdx + at], number
		emit32(&hot, at);
		memcpy(hot.at, bytes + at, sizeof(uint32_t));
		hot.at += step;
		arch_emit_jump(&hot, IF_NOT_EQUAL, changed);
	}
	emit_flags_restore(&hot);
	emit_thread_access(&hot, OP_LOAD, RDX, IN_THREAD(scratch_slots[1]));
}

// Only popf has a guard, since it may set the trap flag:
//	test byte [rsp + 1], 1
//	jne cold
// and among the cold code:
//	mov dword gs:[detail], index
//	(exit)
void arch_emit_guard(uint32_t block, int index)
{
	EMIT(&hot, 0xf6, 0x44, 0x24, 1, TRAP_FLAG >> 8);
	arch_emit_jump(&hot, IF_NOT_EQUAL, code_offset(&cold));
	emit_thread_store32(&cold, IN_THREAD(detail), index);
	arch_emit_reclaim(&cold);
	arch_emit_exit(&cold, EXIT_GUARD, block);
}

const char arch_guard_obstacle[] = SINGLE_STEP_REASON;

//	mov gs:[stack_at_call], rsp
void arch_emit_note_stack(void)
{
	emit_thread_access(&hot, OP_STORE, RSP, IN_THREAD(stack_at_call));
}

bool arch_find_return_address(uint32_t at_entry, uint32_t at_callee, uint32_t *place)
{
	(void)at_callee;
	*place = at_entry;
	return true;
}

// It stores, or moves the stack.
bool arch_may_divert_return(const struct instruction *instruction)
{
	const struct shape *shape = &instruction->shape;
	return (shape->changes_stack || shape->may_change_code) && shape->kind != RETURN;
}

bool arch_can_check_return(uint64_t address)
{
	return fits_32_bits(address);
}

//		mov gs:[spill], rcx
//		mov rcx, [rsp]
//		lea rcx, [rcx - expected]
//		jrcxz same
//		jmp cold	; which restores rcx, and exits
//	same:	mov rcx, gs:[spill]
static void emit_return_check(uint32_t block, struct pc_entry *entry, uint64_t expected)
{
	uint32_t mismatch = code_offset(&cold);
	emit_thread_access(&cold, OP_LOAD, RCX, SPILL_SLOT);
	arch_emit_exit(&cold, EXIT_DIVERTED, block);

	entry->spilled = RCX;
	emit_thread_access(&hot, OP_STORE, RCX, SPILL_SLOT);
	EMIT(&hot, 0x48, OP_LOAD, 0x0c, 0x24);
	uint8_t *skip = emit_skip_if_equal(RCX, expected);
	arch_emit_jump(&hot, ALWAYS, mismatch);
	arch_end_skip(skip);
	emit_thread_access(&hot, OP_LOAD, RCX, SPILL_SLOT);
}

//	(the check, if one is wanted)
//	lea rsp, [rsp + 8]
void arch_emit_inlined_return(uint32_t block, struct pc_entry *entry, uint64_t expected)
{
	if (expected)
		emit_return_check(block, entry, expected);
	EMIT(&hot, 0x48, 0x8d, 0x64, 0x24, sizeof(uint64_t));
}
