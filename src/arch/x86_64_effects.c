#include "arch/effect.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>

enum { RBP = 6, RSP = 7, WORD = 8 };

// The register that this one is, or is a part of.
static uint8_t number_of(ZydisRegister part)
{
	// DWARF numbers the first eight in another order than the CPU does.
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return EFFECT_NO_REGISTER;
	unsigned index = whole - ZYDIS_REGISTER_RAX;
	return index < sizeof(first_eight) ? first_eight[index] : index;
}

static uint8_t whole_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 64
		       ? number_of(operand->reg.value)
		       : EFFECT_NO_REGISTER;
}

// Makes the move if the operand is a register plus a constant.
static bool move_by_memory(const ZydisDecodedOperand *memory, int kind, uint8_t value,
			   struct effect *out)
{
	if (memory->type != ZYDIS_OPERAND_TYPE_MEMORY || memory->mem.index != ZYDIS_REGISTER_NONE ||
	    memory->mem.base < ZYDIS_REGISTER_RAX || memory->mem.base > ZYDIS_REGISTER_R15 ||
	    memory->mem.segment == ZYDIS_REGISTER_FS || memory->mem.segment == ZYDIS_REGISTER_GS)
		return false;
	out->moves[0] = (struct effect_move){ kind, value, number_of(memory->mem.base),
					      (int32_t)memory->mem.disp.value };
	return true;
}

static bool decode_mov(const ZydisDecodedOperand *operands, struct effect *out)
{
	uint8_t to = whole_register(&operands[0]);
	uint8_t from = whole_register(&operands[1]);
	if (to == EFFECT_NO_REGISTER)
		return move_by_memory(&operands[0], MOVE_STORE, from, out);
	if (from == EFFECT_NO_REGISTER)
		return move_by_memory(&operands[1], MOVE_LOAD, to, out);
	out->moves[0] = (struct effect_move){ MOVE_ADD, to, from, 0 };
	return true;
}

// False if moves do not describe the instruction.
static bool decode_moves(const ZydisDecodedInstruction *instruction,
			 const ZydisDecodedOperand *operands, struct effect *out)
{
	if (instruction->operand_width != 64)
		return false;
	uint8_t first = instruction->operand_count_visible ? whole_register(&operands[0])
							   : EFFECT_NO_REGISTER;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		out->moves[0] = (struct effect_move){ MOVE_STORE, first, RSP, -WORD };
		out->moves[1] = (struct effect_move){ MOVE_ADD, RSP, RSP, -WORD };
		return true;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		out->moves[0] = (struct effect_move){ MOVE_ADD, RSP, RSP, WORD };
		out->moves[1] = (struct effect_move){ MOVE_LOAD, first, RSP, -WORD };
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		out->moves[0] = (struct effect_move){ MOVE_ADD, RSP, RBP, WORD };
		out->moves[1] = (struct effect_move){ MOVE_LOAD, RBP, RSP, -WORD };
		return true;
	case ZYDIS_MNEMONIC_MOV:
		return decode_mov(operands, out);
	case ZYDIS_MNEMONIC_LEA:
		return move_by_memory(&operands[1], MOVE_ADD, first, out);
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (first == EFFECT_NO_REGISTER ||
		    operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
		    operands[1].imm.value.s == INT32_MIN)
			return false;
		int32_t amount = (int32_t)operands[1].imm.value.s;
		out->moves[0] = (struct effect_move){ MOVE_ADD, first, first,
						      instruction->mnemonic == ZYDIS_MNEMONIC_ADD
							      ? amount
							      : -amount };
		return true;
	default:
		return false;
	}
}

static enum effect_flow flow_of(const ZydisDecodedInstruction *instruction,
				const ZydisDecodedOperand *first)
{
	bool is_direct =
		instruction->operand_count_visible && first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		return EFFECT_CALL;
	case ZYDIS_MNEMONIC_SYSCALL:
		return EFFECT_SYSTEM_CALL;
	case ZYDIS_MNEMONIC_RET:
		return instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? EFFECT_UNKNOWN
									      : EFFECT_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		if (is_direct)
			return EFFECT_JUMP;
		return first->type == ZYDIS_OPERAND_TYPE_MEMORY &&
				       first->mem.base == ZYDIS_REGISTER_RIP
			       ? EFFECT_RETURN
			       : EFFECT_UNKNOWN;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return EFFECT_UNKNOWN;
	default:
		return instruction->meta.category == ZYDIS_CATEGORY_COND_BR && is_direct
			       ? EFFECT_BRANCH
			       : EFFECT_NEXT;
	}
}

bool x86_64_decode_effect(const uint8_t *code, size_t size, uint64_t address, struct effect *out)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &instruction, operands)))
		return false;
	*out = (struct effect){ instruction.length, flow_of(&instruction, operands) };
	if (out->flow == EFFECT_BRANCH || out->flow == EFFECT_JUMP)
		out->target = address + instruction.length + operands[0].imm.value.u;
	if (out->flow != EFFECT_NEXT || decode_moves(&instruction, operands, out))
		return true;
	for (size_t i = 0; i < instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		unsigned number = number_of(operand->reg.value);
		if (number != EFFECT_NO_REGISTER)
			out->overwritten |= 1U << number;
	}
	return true;
}
#endif
