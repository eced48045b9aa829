#include "translator/idle_lanes.h"

#include "translator/cache.h"
#include "translator/regions.h"
#include "translator/zydis.h"
#include "wire/masks.h"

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

static struct mask find_mask(const struct instruction *instruction)
{
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	if (!may_have_mask(instruction->bytes) ||
	    !ZYAN_SUCCESS(
		    zydis_decode(instruction->bytes, instruction->shape.size, &decoded, operands)))
		return (struct mask){ 0 };
	return mask_of(&decoded, operands);
}

static bool may_need_flags(const struct source *source, int index)
{
	for (; index < source->length; index++)
		if (source->instructions[index].shape.kills_flags ||
		    source->instructions[index].shape.reads_flags)
			return source->instructions[index].shape.reads_flags;
	return true;
}

static void emit_addition(struct mask mask, uint32_t counter)
{
	enum { OP_ADD_TO = 0x01 };
	emit_thread_access(&hot, OP_STORE, RCX, IN_THREAD(spilled_rcx));
	mask_write_reader(mask, hot.at);
	hot.at += MASK_READER_SIZE;
	EMIT(&hot, 0x48, 0xf7, 0xd1);		       // not rcx
	EMIT(&hot, 0x48, 0xc1, 0xe1, 64 - mask.lanes); // shl rcx, number
	EMIT(&hot, 0xf3, 0x48, 0x0f, 0xb8, 0xc9);      // popcnt rcx, rcx
	emit_thread_access(&hot, OP_ADD_TO, RCX, counter);
	emit_thread_access(&hot, OP_LOAD, RCX, IN_THREAD(spilled_rcx));
}

void emit_idle_lane_count(const struct source *source, int index)
{
	const struct instruction *instruction = &source->instructions[index];
	struct mask mask = find_mask(instruction);
	const struct region *region = mask.lanes ? region_at(instruction->address) : NULL;
	if (!region || !region->module)
		return;
	uint32_t site = shared->masked_count++;
	if (site >= WIRE_MAX_MASKED)
		return;
	shared->masked[site] = (struct wire_masked){ instruction->address + region->file_bias,
						     module_index(region->module) };
	bool keeps_flags = may_need_flags(source, index);
	if (keeps_flags) {
		emit_thread_access(&hot, OP_STORE, RAX, IN_THREAD(spilled_other));
		EMIT(&hot, 0x9f, 0x0f, 0x90, 0xc0); // lahf; seto al
	}
	emit_addition(mask, WIRE_IDLE_LANES_OFFSET + site * sizeof(uint64_t));
	if (keeps_flags) {
		EMIT(&hot, 0x04, 0x7f, 0x9e); // add al, 127; sahf
		emit_thread_access(&hot, OP_LOAD, RAX, IN_THREAD(spilled_other));
	}
}
