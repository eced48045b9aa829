// The memory operands of an instruction, and their addresses.
#include "translator/arch/x86_64/accesses.h"

#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/emit.h"

// Whether base, index and displacement give the whole address.
static bool has_plain_address(const ZydisDecodedInstruction *decoded,
			      const ZydisDecodedOperand *operand)
{
	bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	if (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM || operand->mem.segment == ZYDIS_REGISTER_FS)
		return false;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_XLAT:
	case ZYDIS_MNEMONIC_ENTER:
		return false;
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_BTC:
	case ZYDIS_MNEMONIC_BTR:
	case ZYDIS_MNEMONIC_BTS: // a bit number in a register reaches beyond the operand
		return decoded->raw.imm[0].size;
	case ZYDIS_MNEMONIC_POP: // its destination counts from the new stack pointer
		return is_hidden || general_register(operand->mem.base) != RSP;
	default:
		return true;
	}
}

struct memory_access describe_access(const struct instruction *instruction,
				     const ZydisDecodedInstruction *decoded,
				     const ZydisDecodedOperand *operand)
{
	struct memory_access access = {
		.size = operand->size / 8,
		.reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
		.writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
		.has_address = has_plain_address(decoded, operand),
		.form = { operand->mem.disp.value, general_register(operand->mem.base),
			  general_register(operand->mem.index), operand->mem.scale,
			  decoded->address_width == 32 },
	};
	if (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP)
		access.form.displacement += instruction_end(instruction);
	// A push or a call writes below the stack pointer, whose width no prefix changes.
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
	    operand->mem.segment == ZYDIS_REGISTER_SS) {
		access.form.displacement = access.writes ? -access.size : 0;
		access.form.is_narrow = false;
	}
	return access;
}

int arch_memory_accesses(const struct instruction *instruction,
			 struct memory_access accesses[MAX_MEMORY_ACCESSES])
{
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	if (!ZYAN_SUCCESS(zydis_decode(instruction->bytes, instruction->shape.size, &decoded,
				       operands)) ||
	    !accesses_memory(&decoded))
		return 0;
	int count = 0;
	for (int i = 0; i < decoded.operand_count && count < MAX_MEMORY_ACCESSES; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			accesses[count++] = describe_access(instruction, &decoded, &operands[i]);
	return count;
}

//	lea reg, [base + index * scale + displacement]	; 32 bits of it, for a narrow address
void emit_address(struct code *code, enum reg reg, struct address_form form)
{
	enum { NO_BASE = RBP, NO_INDEX = RSP };
	uint8_t base = form.base == NO_REGISTER ? NO_BASE : form.base;
	uint8_t index = form.index == NO_REGISTER ? NO_INDEX : form.index;
	uint8_t shift = form.scale ? __builtin_ctz(form.scale) : 0;
	bool is_short = form.base != NO_REGISTER && form.displacement == (int8_t)form.displacement;
	uint8_t mode = form.base == NO_REGISTER ? 0 : is_short ? 0x40 : 0x80;
	EMIT(code, (form.is_narrow ? 0x40 : 0x48) | reg >> 3 << 2 | index >> 3 << 1 | base >> 3,
	     0x8d, mode | (reg & 7) << 3 | RSP, shift << 6 | (index & 7) << 3 | (base & 7));
	if (is_short)
		EMIT(code, form.displacement);
	else
		emit32(code, form.displacement);
}

//	mov gs:[spill], rax
//	lea rax, [operand]	; or mov, if the address is a constant
//	mov gs:[offset], rax
//	mov rax, gs:[spill]
void arch_emit_save_address(const struct probe *at, const struct memory_access *access,
			    uint32_t offset)
{
	struct address_form form = access->form;
	emit_thread_access(at->code, OP_STORE, RAX, SPILL_SLOT);
	if (form.base == NO_REGISTER && form.index == NO_REGISTER)
		emit_set_register(at->code, RAX,
				  form.is_narrow ? (uint32_t)form.displacement : form.displacement);
	else
		emit_address(at->code, RAX, form);
	emit_thread_access(at->code, OP_STORE, RAX, offset);
	emit_thread_access(at->code, OP_LOAD, RAX, SPILL_SLOT);
}
