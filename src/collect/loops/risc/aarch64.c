// AArch64: branches, and what works on general registers. The groups are those of the encoding
// index in Arm's manual.
#include "collect/loops/risc/description.h"
#include "wire/aarch64_access.h"

enum { FRAME_POINTER = 29, STACK_POINTER = 31 };

// clang-format off
static const struct form other_forms[] = {
	{ ".11 100100 . ............ NNNNN DDDDD", SHUFFLES, 0, SETS_FLAGS },	// ands
	{ "... 100100 . ............ NNNNN PPPPP", SHUFFLES },			// and, orr, eor
	{ ".11 100101 .. ................ XXXXX", SHUFFLES },			// movk
	{ ".01 100110 . ............ NNNNN XXXXX", SHUFFLES },			// bfm
	{ "... 100110 . ............ NNNNN DDDDD", SHUFFLES },			// sbfm, ubfm
	{ "... 100111 .. MMMMM ...... NNNNN DDDDD", SHUFFLES },			// extr
	{ "... 100011 1 ............ NNNNN DDDDD", SHUFFLES },			// smax and the like
	{ "... 100011 0 ............ SSSSS PPPPP", SHUFFLES },			// addg, subg
	{ ".11 01010 ... MMMMM ...... NNNNN DDDDD", SHUFFLES, 0, SETS_FLAGS },	// ands, bics
	{ ".10 01010 000 MMMMM 000000 NNNNN DDDDD", XORS },
	{ "... 01010 ... MMMMM ...... NNNNN DDDDD", SHUFFLES },			// and, orr, eor
	{ "..1 11010000 MMMMM 000000 NNNNN DDDDD", ADDS, 1, TESTS_FLAGS | SETS_FLAGS },
	{ "..0 11010000 MMMMM 000000 NNNNN DDDDD", ADDS, 1, TESTS_FLAGS },	// adc, sbc
	{ "..1 11010000 ..... ...... NNNNN .....", SHUFFLES, 0, SETS_FLAGS },	// rmif, setf
	{ "... 11010010 MMMMM ....0. NNNNN .....", SHUFFLES, 0, TESTS_FLAGS | SETS_FLAGS },
	{ "... 11010010 ..... ....1. NNNNN .....", SHUFFLES, 0, TESTS_FLAGS | SETS_FLAGS },
	{ "... 11010100 MMMMM ...... NNNNN DDDDD", SHUFFLES, 0, TESTS_FLAGS },	// csel
	{ ".00 11010110 MMMMM 00001. NNNNN DDDDD", DIVIDES, 1 },
	{ ".0. 11010110 MMMMM ...... NNNNN DDDDD", SHUFFLES },			// lslv, crc32
	{ ".10 11010110 00001 ...... NNNNN XXXXX", SHUFFLES },			// pacia
	{ ".10 11010110 ..... ...... NNNNN DDDDD", SHUFFLES },			// rev, clz
	{ "... 11011.10 MMMMM 0..... NNNNN DDDDD", MULTIPLIES, 1 },		// smulh
	{ "... 11011... MMMMM .11111 NNNNN DDDDD", MULTIPLIES, 1 },		// mul
	{ "... 11011... MMMMM .AAAAA NNNNN DDDDD", MULTIPLIES, 2 },		// madd
	{ "1101010100 1 ................ DDDDD", SHUFFLES },			// mrs
	{ "1101010100 0 00.............. .....", MOVES },			// hints, barriers
	{ "1101010100 0 ................ NNNNN", MOVES },			// msr, dc
	{ 0 },
};
// clang-format on

static bool is(const struct description *out, uint32_t mask, uint32_t bits)
{
	return (out->word & mask) == bits;
}

static void lead(struct description *out, enum flow flow, uint64_t target, uint8_t source)
{
	out->work.flow = flow;
	out->work.target = target;
	step_read(describe_step(out, RESULT_UNKNOWN, 1, NO_REGISTER), source);
}

static bool describe_branch(struct description *out, uint64_t address)
{
	enum { ALWAYS = 14 };
	uint32_t word = out->word;
	uint64_t near = address + 4 * (int64_t)signed_bits(word, 23, 5);
	if (is(out, 0x7c000000, 0x14000000)) {
		lead(out, word >> 31 ? FLOW_CALL : FLOW_JUMP,
		     address + 4 * (int64_t)signed_bits(word, 25, 0), NO_REGISTER);
	} else if (is(out, 0xff000000, 0x54000000)) {
		lead(out, bits(word, 3, 0) >= ALWAYS ? FLOW_JUMP : FLOW_BRANCH, near, NO_REGISTER);
		out->flow.steps[0].tests_flags = true;
	} else if (is(out, 0x7e000000, 0x34000000)) {
		lead(out, FLOW_BRANCH, near, general_at(out, 0));
	} else if (is(out, 0x7e000000, 0x36000000)) {
		lead(out, FLOW_BRANCH, address + 4 * (int64_t)signed_bits(word, 18, 5),
		     general_at(out, 0));
	} else if (is(out, 0xfe000000, 0xd6000000)) {
		uint32_t kind = bits(word, 23, 21);
		lead(out,
		     kind == 0	 ? FLOW_INDIRECT_JUMP
		     : kind == 1 ? FLOW_CALL
				 : FLOW_END,
		     0, general_at(out, 5));
	} else if (is(out, 0xff000000, 0xd4000000) || is(out, 0xffff0000, 0)) {
		out->work.is_system_call = is(out, 0xffe0001f, 0xd4000001);
		lead(out, out->work.is_system_call ? FLOW_CALL : FLOW_END, 0, NO_REGISTER);
	} else {
		return false;
	}
	return true;
}

static void describe_addition(struct description *out)
{
	enum { MOST_SHIFT = 7 };
	uint32_t word = out->word;
	bool subtracts = bit(word, 30), sets_flags = bit(word, 29);
	bool has_number = bit(word, 28), extends = !has_number && bit(word, 21);
	bool may_use_stack = has_number || extends;
	uint8_t result = may_use_stack && !sets_flags ? bits(word, 4, 0) : general_at(out, 0);
	uint8_t base = may_use_stack ? bits(word, 9, 5) : general_at(out, 5);
	int shift = (int)bits(word, extends ? 12 : 15, 10);
	bool shifts_left = extends || !bits(word, 23, 22);
	struct step *step;
	if (has_number) {
		int64_t number = bits(word, 21, 10) << 12 * bit(word, 22);
		step = describe_sum(out, result, base, NO_REGISTER, 0,
				    subtracts ? -number : number);
	} else if (!subtracts && shifts_left && shift <= MOST_SHIFT) {
		step = describe_sum(out, result, base, general_at(out, 16), shift, 0);
		step->operands[1].is_signed = extends && bit(word, 15);
	} else {
		step = describe_step(out, shift ? RESULT_UNKNOWN : RESULT_DIFFERENCE, 1, result);
		step_read(step, base);
		step_read(step, general_at(out, 16));
	}
	step->sets_flags = sets_flags;
	// A comparison and a move are written as additions.
	bool is_move = has_number && !bits(word, 22, 10) && !subtracts && !sets_flags &&
		       (result == STACK_POINTER || base == STACK_POINTER);
	out->work.counted_as = LOOP_SCALAR_INTEGER;
	out->work.operations = !is_move && !(sets_flags && result == NO_REGISTER);
}

// Those whose results are worked out, since addresses are made of them.
static bool describe_arithmetic(struct description *out, uint64_t address)
{
	uint32_t word = out->word, rotation = bits(word, 21, 16), top = bits(word, 15, 10);
	uint8_t result = general_at(out, 0);
	if (is(out, 0x1f000000, 0x10000000)) {
		int64_t offset = 4 * (int64_t)signed_bits(word, 23, 5) + bits(word, 30, 29);
		address = word >> 31 ? (address & -4096) + offset * 4096 : address + offset;
		describe_address(out, result, address);
	} else if (is(out, 0x1f800000, 0x11000000) || is(out, 0x1f000000, 0x0b000000)) {
		describe_addition(out);
	} else if (is(out, 0x3f800000, 0x12800000)) {
		uint64_t number = (uint64_t)bits(word, 20, 5) << 16 * bits(word, 22, 21);
		step_add(describe_step(out, RESULT_COPY, 0, result),
			 number_operand((int64_t)(bit(word, 30) ? number : ~number)));
	} else if (is(out, 0x7fe0ffe0, 0x2a0003e0)) {
		describe_sum(out, result, general_at(out, 16), NO_REGISTER, 0, 0);
	} else if (is(out, 0x3f800000, 0x13000000) &&
		   (rotation > top || (!rotation && top >= 31))) {
		// A field that moves left, or an extension, of what is taken to be a small number.
		struct step *step = describe_step(out, RESULT_SHIFTED_LEFT, 1, result);
		step_read(step, general_at(out, 5));
		step_add(step, number_operand(-rotation % (word >> 31 ? 64 : 32)));
	} else {
		return false;
	}
	return true;
}

static void describe_other(struct description *out)
{
	const struct form *form = form_find(other_forms, out->word);
	if (!form) {
		describe_unseen(out);
		return;
	}
	struct step *step = describe_form(out, form);
	describe_operations(out, form, 1, 0, false);
	if (is(out, 0x7f608000, 0x1b000000) || is(out, 0xff608000, 0x9b200000))
		step->result = RESULT_PRODUCT_PLUS_THIRD;
	// CNTPCT_EL0, CNTVCT_EL0, and their forms that synchronise.
	uint32_t counter = bits(out->word, 6, 5);
	out->work.reads_clock = is(out, 0xffffff00, 0xd53be000) && (counter == 1 || counter == 2);
}

static struct instruction_work describe(struct cursor code, uint64_t address,
					struct data_flow *flow)
{
	struct description description, *out = &description;
	uint32_t word = cursor_u32(&code);
	*out = (struct description){ .work.size = 4,
				     .word = word,
				     .lanes = aarch64_lanes_of(word),
				     .zero = 31,
				     .first_vector = FIRST_FLOAT };
	struct risc_access access = aarch64_access_of(word);
	if (code.overrun) {
		out->work.flow = FLOW_END;
		describe_unseen(out);
	} else if (access.spread != NO_ACCESS) {
		describe_access(out, &access, address);
		out->work.touches_data = access.base != STACK_POINTER && !access.is_relative;
	} else if (is(out, 0x0a000000, 0x08000000) || is(out, 0x9e000000, 0x84000000)) {
		// A prefetch.
	} else if (is(out, 0x1e000000, 0x04000000)) {
		aarch64_describe_sve(out);
	} else if (is(out, 0x0e000000, 0x0e000000)) {
		aarch64_describe_neon(out);
	} else if (!describe_branch(out, address) && !describe_arithmetic(out, address)) {
		describe_other(out);
	}
	if (flow)
		*flow = description.flow;
	return description.work;
}

const struct isa isa_aarch64 = {
	.describe = describe,
	.jump_table_of = risc_jump_table,
	.stack_pointer = STACK_POINTER,
	.frame_pointer = FRAME_POINTER,
	.first_argument = 0,
	.second_argument = 1,
	.arguments = REGISTERS_FROM(0, 2) | REGISTERS_FROM(FIRST_FLOAT, 1),
	.results = REGISTERS_FROM(0, 2) | REGISTERS_FROM(FIRST_FLOAT, 1),
	.kept_by_calls = REGISTERS_FROM(19, 11) | REGISTERS_FROM(FIRST_FLOAT + 8, 8),
};
