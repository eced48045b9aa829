#include "translator/arch/risc/accesses.h"

#include "translator/arch/risc/abi.h"
#include "translator/arch/riscv64/cpu.h"
#include "wire/riscv64_access.h"
#include "wire/riscv64_encoding.h"

enum { VSTART = 0x008, VL = 0xc20, VTYPE = 0xc21, VLENB = 0xc22 };

struct risc_access access_of(const struct instruction *instruction)
{
	struct risc_access access = riscv64_access_of(word_of(instruction));
	return access.lanes.source && !cpu_has_vectors() ? risc_access_none(NO_ACCESS) : access;
}

struct scalable_lanes lanes_of(const struct instruction *instruction)
{
	return cpu_has_vectors() ? riscv64_lanes_of(word_of(instruction))
				 : (struct scalable_lanes){ NO_LANES };
}

// addi, and the add that a compressed move stands for
bool read_sum(const struct instruction *instruction, struct sum *out)
{
	uint32_t word = instruction->shape.encoding.word;
	bool is_move = matches(word, PATTERN(0xfe0ff07f, OP_OP));
	*out = (struct sum){ field_register(word, RD), rv_general_at(word, is_move ? 20 : 15),
			     is_move ? 0 : (int32_t)i_number(word) };
	return (is_move || matches(word, PATTERN(0x707f, OP_IMM))) && out->to != ZERO_REGISTER;
}

uint32_t changed_registers(const struct instruction *instruction)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	uint32_t named = encoding->operands.pairs >> RD & 1 ? 3 : 1;
	return encoding->operands.are_unknown	     ? UINT32_MAX
	       : encoding->operands.writes >> RD & 1 ? named << field_register(encoding->word, RD)
						     : 0;
}

struct bulk bulk_of(const struct instruction *instruction)
{
	(void)instruction;
	return (struct bulk){ NOT_BULK };
}

int mask_word_count(void)
{
	return (int)(vector_length() / sizeof(uint64_t));
}

int index_word_count(void)
{
	enum { LARGEST_GROUP = 8 };
	return LARGEST_GROUP * mask_word_count();
}

uint8_t mask_shift_of(struct scalable_lanes lanes)
{
	(void)lanes;
	return 0;
}

// No scalar access has an index.
void asm_add_index(struct code *code, uint8_t to, uint8_t base, uint8_t index,
		   const struct address_form *form)
{
	(void)code, (void)to, (void)base, (void)index, (void)form;
	__builtin_trap();
}

// csrr
static void emit_read_control(struct code *code, uint8_t to, uint32_t name)
{
	emit_word(code, i_type(OP_SYSTEM, 2, to, ZERO_REGISTER, name));
}

// An instruction that a fault has cut short goes on at the element `vstart`. Any other vector
// instruction would start there too, or refuse to, and would then forget it.
//	csrrw spare, vstart, zero
//	(the word)
//	csrw vstart, spare
static void emit_from_first_element(struct code *code, uint32_t word, uint8_t spare)
{
	emit_word(code, i_type(OP_SYSTEM, 1, spare, ZERO_REGISTER, VSTART));
	emit_word(code, word);
	emit_word(code, i_type(OP_SYSTEM, 1, ZERO_REGISTER, spare, VSTART));
}

void asm_count_lanes(struct code *code, uint8_t to, struct scalable_lanes lanes)
{
	emit_read_control(code, to, lanes.source == RVV_REGISTER_BYTES ? VLENB : VL);
	if (lanes.source != RVV_MASK_BYTES)
		return;
	asm_add_number(code, to, to, 7);
	asm_shift_right(code, to, 3);
}

// vcpop.m to, v0. That refuses to start in the middle, so then it gives 0, and the lanes count as
// idle: they were counted before the fault.
void asm_count_lanes_on(struct code *code, uint8_t to, struct scalable_lanes lanes)
{
	(void)lanes;
	emit_read_control(code, to, VSTART);
	uint8_t *fresh = emit_skip(code, asm_test(code, IS_EQUAL, to, ZERO_REGISTER));
	asm_set(code, to, 0);
	uint8_t *resumed = emit_skip(code, asm_test(code, IS_EQUAL, to, ZERO_REGISTER));
	end_skip(code, fresh);
	emit_word(code, 0x42082057 | to << 7);
	end_skip(code, resumed);
}

// The width is in the bits 4 and 3 of vtype.
void asm_scale_by_lane(struct code *code, uint8_t reg, uint8_t spare, struct scalable_lanes lanes)
{
	enum { SHIFT_LEFT = 1 };
	(void)lanes;
	emit_read_control(code, spare, VTYPE);
	asm_shift_right(code, spare, 3);
	asm_keep_bits(code, spare, 2, 0);
	emit_word(code, r_type(OP_OP, SHIFT_LEFT, 0, reg, reg, spare));
}

// vs1r.v v0, (ADDRESS)
void asm_store_mask(struct code *code, struct scalable_lanes lanes)
{
	(void)lanes;
	emit_from_first_element(code, 0x02800027 | ADDRESS_REGISTER << 15, TARGET_REGISTER);
}

// vse8.v to vse64.v, which take the same group of registers as the program's instruction
void asm_store_indices(struct code *code, const struct risc_access *access)
{
	uint32_t width = access->index_width ? 4 + access->index_width : 0;
	emit_from_first_element(code,
				r_type(OP_STORE_FP, width, 1, access->index, ADDRESS_REGISTER, 0),
				TARGET_REGISTER);
}
