// Runs one instruction of the code cache from a copy, for signal recovery.
#include "translator/arch/x86_64/cpu.h"
#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/emit.h"

//	mov qword gs:[stopped_at], address	; in two halves
//	jmp leaving
static void emit_stop(struct code *code, uint64_t address)
{
	emit_thread_store32(code, IN_THREAD(stopped_at), address);
	emit_thread_store32(code, IN_THREAD(stopped_at) + sizeof(uint32_t), address >> 32);
	emit_leave(code);
}

//		jcc taken
//		(stop after the original)
//	taken:	(stop at its target)
static void emit_conditional(struct code *code, const struct instruction *jump)
{
	if (jump->shape.encoding.has_narrow_addresses)
		EMIT(code, 0x67);
	EMIT(code,
	     jump->shape.kind == COUNTED_JUMP
		     ? branch_opcode(jump)
		     : OP_SHORT_CONDITIONAL | arch_branch_condition(jump, true),
	     0);
	uint8_t *taken = code->at;
	emit_stop(code, instruction_end(jump));
	end_short_jump(code, taken);
	emit_stop(code, arch_branch_target(jump));
}

// Of a jump through the thread's slot. See emit_thread_operand().
static uint32_t slot_offset(const struct instruction *jump)
{
	uint32_t displacement;
	memcpy(&displacement, jump->bytes + jump->shape.size - sizeof(displacement),
	       sizeof(displacement));
	return displacement + (jump->shape.encoding.relative_at ? instruction_end(jump) : 0);
}

// Only added code has these.
//	mov gs:[resume_at], rax
//	mov rax, operand
//	mov gs:[stopped_at], rax
//	mov rax, gs:[resume_at]
//	jmp leaving
static void emit_indirect(struct code *code, const struct instruction *jump)
{
	enum { MODRM_REGISTER = 0x38 };
	const struct encoding *encoding = &jump->shape.encoding;
	emit_thread_access(code, OP_STORE, RAX, IN_THREAD(resume_at));
	if (jump->shape.kind == USES_GS) {
		emit_thread_access(code, OP_LOAD, RAX, slot_offset(jump));
	} else {
		EMIT(code, 0x48 | encoding->rex, OP_LOAD,
		     jump->bytes[encoding->modrm_at] & ~MODRM_REGISTER);
		for (int i = encoding->modrm_at + 1; i < jump->shape.size; i++)
			EMIT(code, jump->bytes[i]);
	}
	emit_thread_access(code, OP_STORE, RAX, IN_THREAD(stopped_at));
	emit_thread_access(code, OP_LOAD, RAX, IN_THREAD(resume_at));
	emit_leave(code);
}

static bool is_indirect_jump(const struct instruction *instruction)
{
	const uint8_t *modrm = &instruction->bytes[instruction->shape.encoding.modrm_at];
	return instruction->shape.kind == INDIRECT_JUMP ||
	       (instruction->shape.kind == USES_GS && modrm[-1] == OP_JUMP &&
		(*modrm >> 3 & 7) == JUMP_DIGIT);
}

static void emit_plain(struct code *code, const struct instruction *instruction)
{
	uint8_t *copy = code->at;
	memcpy(copy, instruction->bytes, sizeof(instruction->bytes));
	code->at += instruction->shape.size;
	if (instruction->shape.encoding.relative_at) {
		int32_t displacement =
			instruction_operand_address(instruction) - (uint64_t)code->at;
		memcpy(copy + instruction->shape.encoding.relative_at, &displacement,
		       sizeof(displacement));
	}
	emit_stop(code, instruction_end(instruction));
}

bool arch_emit_step(struct code *code, uint64_t address)
{
	struct instruction instruction;
	if (is_leaving(address))
		return false;
	if (arch_decode(address, sizeof(instruction.bytes), &instruction) != DECODED)
		refuse("it overwrote the translator's code");
	if (instruction.shape.kind == JUMP)
		emit_stop(code, arch_branch_target(&instruction));
	else if (instruction.shape.kind == CONDITIONAL_JUMP ||
		 instruction.shape.kind == COUNTED_JUMP)
		emit_conditional(code, &instruction);
	else if (is_indirect_jump(&instruction))
		emit_indirect(code, &instruction);
	else
		emit_plain(code, &instruction);
	return true;
}
