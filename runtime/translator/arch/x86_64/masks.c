// Finds the mask of a vector instruction, and counts the lanes that it leaves out.
#include "translator/arch/x86_64/accesses.h"
#include "translator/arch/x86_64/emit.h"

// Zydis is slow, and most vector instructions show in a byte or two that they have no mask.
static bool may_have_mask(const uint8_t *bytes)
{
	enum { VEX = 0xc4, EVEX = 0x62, FS = 0x64, NARROW_ADDRESSES = 0x67 };
	for (int i = 0;
	     i < 8 && (*bytes == FS || *bytes == NARROW_ADDRESSES || (*bytes & 0xe7) == 0x26); i++)
		bytes++;
	if (bytes[0] == EVEX)
		return bytes[3] & 7;
	uint8_t opcode = bytes[3];
	return bytes[0] == VEX && ((opcode & 0xfc) == 0x2c || (opcode & 0xfd) == 0x8c ||
				   (opcode & 0xfc) == 0x90 || (opcode & 0xfe) == 0x4a);
}

uint32_t arch_find_mask(const struct instruction *instruction)
{
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	if (!may_have_mask(instruction->bytes) ||
	    !ZYAN_SUCCESS(
		    zydis_decode(instruction->bytes, instruction->shape.size, &decoded, operands)))
		return 0;
	union mask_handle found = { .mask = mask_of(&decoded, operands) };
	return found.mask.lanes ? found.handle : 0;
}

//	(save the flags, unless they are dead)
//	mov gs:[scratch_slots], rcx
//	kmov rcx, mask	; or vmovmskps, if the mask is a vector
//	not rcx
//	shl rcx, 64 - lanes
//	popcnt rcx, rcx
//	add gs:[offset], rcx
//	mov rcx, gs:[scratch_slots]
//	(restore the flags)
void arch_emit_add_idle_lanes(const struct probe *at, uint32_t handle, uint32_t offset)
{
	struct code *code = at->code;
	struct mask mask = (union mask_handle){ .handle = handle }.mask;
	if (!at->flags_are_dead)
		emit_flags_save(code);
	emit_thread_access(code, OP_STORE, RCX, IN_THREAD(scratch_slots[0]));
	mask_write_reader(mask, code->at);
	code->at += MASK_READER_SIZE;
	EMIT(code, 0x48, 0xf7, 0xd1);
	EMIT(code, 0x48, 0xc1, 0xe1, 64 - mask.lanes);
	EMIT(code, 0xf3, 0x48, 0x0f, 0xb8, 0xc9);
	emit_thread_access(code, OP_ADD_TO, RCX, offset);
	emit_thread_access(code, OP_LOAD, RCX, IN_THREAD(scratch_slots[0]));
	if (!at->flags_are_dead)
		emit_flags_restore(code);
}
