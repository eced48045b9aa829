#include "translator/arch/risc/accesses.h"

#include "translator/arch/aarch64/bits.h"
#include "translator/arch/aarch64/cpu.h"
#include "wire/aarch64_access.h"

// A thread can change its vectors' length, up to this.
enum { LONGEST_VECTOR = 256 };

struct risc_access access_of(const struct instruction *instruction)
{
	struct risc_access access = aarch64_access_of(word_of(instruction));
	return access.lanes.source && !cpu_has_vectors() ? risc_access_none(NO_ACCESS) : access;
}

struct scalable_lanes lanes_of(const struct instruction *instruction)
{
	return cpu_has_vectors() ? aarch64_lanes_of(word_of(instruction))
				 : (struct scalable_lanes){ NO_LANES };
}

// add and sub with a number, and mov
bool read_sum(const struct instruction *instruction, struct sum *out)
{
	uint32_t word = word_of(instruction);
	uint8_t to = field_register(word, D);
	if (matches(word, PATTERN(0x9f800000, 0x91000000)) &&
	    !(bit(word, 29) && to == ZERO_REGISTER)) {
		int32_t number = (int32_t)(bits(word, 21, 10) << 12 * bit(word, 22));
		*out = (struct sum){ to, field_register(word, N),
				     bit(word, 30) ? -number : number };
		return true;
	}
	*out = (struct sum){ to, a64_general_at(word, 16) };
	return matches(word, PATTERN(0xffe0ffe0, 0xaa0003e0)) && to != ZERO_REGISTER;
}

uint32_t changed_registers(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	uint32_t word = word_of(instruction), changed = 0;
	// A hint may sign the link register, or x17.
	if (encoding->operands.are_unknown || matches(word, PATTERN(0xfffff01f, 0xd503201f)))
		return encoding->operands.are_unknown ? UINT32_MAX : 1U << LINK_REGISTER | 1U << 17;
	for (int field = 0; field < FIELD_COUNT; field++)
		if (encoding->operands.writes >> field & 1)
			changed |= (encoding->operands.pairs >> field & 1 ? 3U : 1U)
				   << field_register(word, field);
	// A comparison writes the register of zeros, which has the stack pointer's number.
	bool compares = matches(word, PATTERN(0x3f00001f, 0x2b00001f)) ||
			matches(word, PATTERN(0x3f80001f, 0x3100001f));
	return compares ? 0 : changed;
}

struct bulk bulk_of(const struct instruction *instruction)
{
	uint32_t word = word_of(instruction);
	if (!matches(word, COPY_OR_FILL))
		return (struct bulk){ NOT_BULK };
	return (struct bulk){ copy_or_fill_stage(word) ? CONTINUES_BULK : STARTS_BULK,
			      field_register(word, D),
			      is_fill(word) ? NO_REGISTER : field_register(word, M),
			      field_register(word, N) };
}

int mask_word_count(void)
{
	return LONGEST_VECTOR / 64;
}

int index_word_count(void)
{
	return LONGEST_VECTOR / sizeof(uint64_t);
}

uint8_t mask_shift_of(struct scalable_lanes lanes)
{
	return lanes.width;
}

// add to, base, index, uxtx #shift; or uxtw, or sxtw
void asm_add_index(struct code *code, uint8_t to, uint8_t base, uint8_t index,
		   const struct address_form *form)
{
	static const uint8_t options[] = {
		[WHOLE_INDEX] = 3, [UNSIGNED_WORD_INDEX] = 2, [SIGNED_WORD_INDEX] = 6
	};
	emit_word(code, 0x8b200000 | index << 16 | options[form->extension] << 13 |
				form->shift << 10 | base << 5 | to);
}

// cntb, cnth, cntw or cntd
void asm_count_lanes(struct code *code, uint8_t to, struct scalable_lanes lanes)
{
	emit_word(code, 0x0420e3e0 | lanes.width << 22 | to);
}

// cntp
void asm_count_lanes_on(struct code *code, uint8_t to, struct scalable_lanes lanes)
{
	emit_word(code, 0x25208000 | lanes.width << 22 | lanes.mask << 10 | lanes.mask << 5 | to);
}

void asm_scale_by_lane(struct code *code, uint8_t reg, uint8_t spare, struct scalable_lanes lanes)
{
	(void)spare;
	asm_keep_bits(code, reg, 32, lanes.width);
}

// str pN, [ADDRESS]
void asm_store_mask(struct code *code, struct scalable_lanes lanes)
{
	emit_word(code, 0xe5800000 | ADDRESS_REGISTER << 5 | lanes.mask);
}

// str zN, [ADDRESS]
void asm_store_indices(struct code *code, const struct risc_access *access)
{
	emit_word(code, 0xe5804000 | ADDRESS_REGISTER << 5 | access->index);
}
