#include "base/text.h"
#include "collect/loops/x86_64/decoded.h"

_Static_assert(ZYDIS_MAX_OPERAND_COUNT <= MAX_OPERANDS, "a step holds all operands");

static uint8_t register_number(ZydisRegister name)
{
	if (name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_ZMM31)
		return FIRST_FLOAT + (name - ZYDIS_REGISTER_XMM0) % 32;
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? whole - ZYDIS_REGISTER_RAX
		       : NO_REGISTER;
}

static struct operand operand_of(const ZydisDecodedOperand *from, uint64_t next)
{
	struct operand operand;
	if (from->type == ZYDIS_OPERAND_TYPE_REGISTER)
		operand = register_operand(register_number(from->reg.value), false, false);
	else if (from->type != ZYDIS_OPERAND_TYPE_MEMORY)
		operand = number_operand(from->imm.value.s);
	else
		operand = (struct operand){
			from->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? OPERAND_ADDRESS : OPERAND_MEMORY,
			register_number(from->mem.base),
			register_number(from->mem.index),
			from->mem.scale,
			.size = from->size / 8,
			.number = from->mem.disp.value +
				  (from->mem.base == ZYDIS_REGISTER_RIP ? next : 0),
		};
	// A conditional move keeps what it does not overwrite. An address that lea computes has no
	// action.
	operand.is_read = from->actions != ZYDIS_OPERAND_ACTION_WRITE;
	operand.is_written = (from->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
	operand.is_hidden = from->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	return operand;
}

static uint8_t cycles_of(const struct decoded *decoded, const struct instruction_work *work)
{
	bool is_float = instruction_flops(work);
	if (strstr(decoded->name, "div"))
		return DIVISION_CYCLES;
	if (is_float && strstr(decoded->name, "sqrt"))
		return ROOT_CYCLES;
	if (is_float)
		return work->is_fused ? FUSED_CYCLES : FLOAT_CYCLES;
	if (strstr(decoded->name, "mul") || strstr(decoded->name, "cvt"))
		return FLOAT_CYCLES;
	return text_starts_with(decoded->name, "mov") ? 0 : 1;
}

static enum step_result result_of(const struct decoded *decoded)
{
	switch (decoded->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
	case ZYDIS_MNEMONIC_LEA:
		return RESULT_COPY;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_INC:
		return RESULT_SUM;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_DEC:
		return RESULT_DIFFERENCE;
	case ZYDIS_MNEMONIC_IMUL:
		return RESULT_PRODUCT;
	case ZYDIS_MNEMONIC_SHL:
		return RESULT_SHIFTED_LEFT;
	default:
		return strstr(decoded->name, "xor") ? RESULT_EXCLUSIVE_OR : RESULT_UNKNOWN;
	}
}

void x86_64_data_flow(const struct decoded *decoded, uint64_t address,
		      const struct instruction_work *work, struct data_flow *out)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	struct step *step = out->steps;
	out->count = instruction->mnemonic != ZYDIS_MNEMONIC_NOP;
	*step = (struct step){
		result_of(decoded),
		cycles_of(decoded, work),
		instruction->operand_count,
		.tests_flags = instruction->cpu_flags && instruction->cpu_flags->tested,
		.sets_flags = instruction->cpu_flags && instruction->cpu_flags->modified,
		.operation = instruction->mnemonic,
	};
	for (int i = 0; i < instruction->operand_count; i++)
		step->operands[i] =
			operand_of(&decoded->operands[i], address + instruction->length);
	// In place of the flags.
	if (instruction->mnemonic == ZYDIS_MNEMONIC_INC ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_DEC)
		step->operands[1] = number_operand(1);
	out->is_partial = instruction->meta.category == ZYDIS_CATEGORY_X87_ALU;
}
