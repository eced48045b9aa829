#include "arch/displace.h"

#ifdef __x86_64__
#include <Zydis/Zydis.h>
#include <string.h>

#include "base/memory.h"

enum { JUMP = 0xe9, ESCAPE = 0x0f, NEAR_BRANCH = 0x80, INDIRECT = 0xff, JUMP_THROUGH_RIP = 0x25 };

static bool decode(const uint8_t *code, size_t size, ZydisDecodedInstruction *out)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, out));
}

static bool add(struct detour *detour, const void *bytes, size_t size)
{
	if (detour->copy_size + size > sizeof(detour->copy))
		return false;
	memcpy(detour->copy + detour->copy_size, bytes, size);
	detour->copy_size += size;
	return true;
}

#define ADD_BYTES(detour, ...) \
	add(detour, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

// `target` counts from the function's start, and `rest` bytes of the instruction follow.
static bool add_distance(struct detour *detour, int64_t target, size_t rest)
{
	int32_t distance =
		(int32_t)(target - (int64_t)(detour->copy_size + sizeof(int32_t) + rest));
	if (detour->fixup_count == DETOUR_MAX_FIXUPS)
		return false;
	detour->fixups[detour->fixup_count++] = detour->copy_size;
	return add(detour, &distance, sizeof(distance));
}

// A call must return into the function itself, for which there is unwind data.
//
//     push rax
//     push rax
//     lea rax, [return address]
//     mov [rsp + 8], rax
//     pop rax
static bool add_return_address(struct detour *detour, int64_t address)
{
	return ADD_BYTES(detour, 0x50, 0x50, 0x48, 0x8d, 0x05) &&
	       add_distance(detour, address, 0) &&
	       ADD_BYTES(detour, 0x48, 0x89, 0x44, 0x24, 0x08, 0x58);
}

// The instruction lies at `bytes`, and ends at the offset `end` of its function.
static bool add_copy(struct detour *detour, const ZydisDecodedInstruction *instruction,
		     const uint8_t *bytes, int64_t end)
{
	bool is_call = instruction->meta.category == ZYDIS_CATEGORY_CALL;
	if (!(instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE))
		return !is_call && add(detour, bytes, instruction->length);
	if (is_call && (end < DETOUR_JUMP_SIZE || !add_return_address(detour, end)))
		return false;
	if (!instruction->raw.imm[0].is_relative) {
		size_t offset = instruction->raw.disp.offset, after = offset + sizeof(int32_t);
		return (is_call ? ADD_BYTES(detour, INDIRECT, JUMP_THROUGH_RIP)
				: add(detour, bytes, offset)) &&
		       add_distance(detour, end + instruction->raw.disp.value,
				    instruction->length - after) &&
		       add(detour, bytes + after, instruction->length - after);
	}
	int64_t target = end + instruction->raw.imm[0].value.s;
	if (is_call || instruction->mnemonic == ZYDIS_MNEMONIC_JMP)
		return ADD_BYTES(detour, JUMP) && add_distance(detour, target, 0);
	unsigned row = instruction->opcode & 0xf0; // `loop` and `jrcxz` have no longer form
	return (row == 0x70 || row == NEAR_BRANCH) &&
	       ADD_BYTES(detour, ESCAPE, NEAR_BRANCH | (instruction->opcode & 0x0f)) &&
	       add_distance(detour, target, 0);
}

static bool lies_inside_jump(int64_t offset)
{
	return offset > 0 && offset < DETOUR_JUMP_SIZE;
}

// A compiler moves the rarely run parts of a function elsewhere, and they jump back into it. Their
// bounds are not known, so this takes any bytes around `part` that look like such a jump for one.
static bool part_branches_into_jump(struct function_code function, int64_t part)
{
	enum { AROUND = 4096 };
	int64_t first = MAX(part - AROUND, -(int64_t)function.before);
	int64_t last = MIN(part + AROUND, (int64_t)function.available - DETOUR_JUMP_SIZE);
	for (int64_t at = first; at <= last; at++) {
		const uint8_t *opcode = function.start + at;
		int32_t distance;
		memcpy(&distance, opcode + 1, sizeof(distance));
		if (lies_inside_jump(at + DETOUR_JUMP_SIZE + distance) &&
		    (*opcode == JUMP ||
		     (at > first && opcode[-1] == ESCAPE && (*opcode & 0xf0) == NEAR_BRANCH)))
			return true;
	}
	return false;
}

static bool branches_into_jump(struct function_code function)
{
	ZydisDecodedInstruction instruction;
	for (size_t at = 0; at < function.size; at += instruction.length) {
		if (!decode(function.start + at, function.size - at, &instruction))
			return true;
		if (!instruction.raw.imm[0].is_relative)
			continue;
		int64_t target =
			(int64_t)(at + instruction.length) + instruction.raw.imm[0].value.s;
		bool leaves = (uint64_t)target >= function.size &&
			      instruction.meta.category != ZYDIS_CATEGORY_CALL;
		if (lies_inside_jump(target) ||
		    (leaves && part_branches_into_jump(function, target)))
			return true;
	}
	return false;
}

bool x86_64_displace(struct function_code function, struct detour *out)
{
	const uint8_t *code = function.start;
	size_t size = function.size, available = function.available;
	if (!size || size > available || branches_into_jump(function))
		return false;
	ZydisDecodedInstruction instruction;
	size_t at = 0;
	for (; at < DETOUR_JUMP_SIZE; at += instruction.length) {
		if (!decode(code + at, available - at, &instruction))
			return false;
		// A very short function needs the padding that follows it.
		bool is_padding = instruction.mnemonic == ZYDIS_MNEMONIC_NOP ||
				  instruction.mnemonic == ZYDIS_MNEMONIC_INT3;
		if (at >= size ? !is_padding
			       : !add_copy(out, &instruction, code + at,
					   (int64_t)(at + instruction.length)))
			return false;
	}
	out->displaced_size = at;
	memcpy(out->displaced, code, at);
	return ADD_BYTES(out, JUMP) && add_distance(out, (int64_t)at, 0);
}
#else
bool x86_64_displace(struct function_code function, struct detour *out)
{
	(void)function, (void)out;
	return false;
}
#endif
