// RISC-V: RV64GC, and the scalar extensions of the profile RVA23.
#include "base/memory.h"
#include "collect/loops/risc/description.h"
#include "wire/riscv64_access.h"

enum { RETURN_ADDRESS = 1, STACK_POINTER = 2, OTHER_LINK = 5, FRAME_POINTER = 8, A0 = 10 };

// The field t is the type of a float.
// clang-format off
static const struct form forms[] = {
	{ "iiiii tt hhhhh ggggg ... fffff 100..11", FUSES, 2 },
	{ "00011 tt hhhhh ggggg ... fffff 1010011", DIVIDES_FLOATS, 1 },
	{ "000.. tt hhhhh ggggg ... fffff 1010011", COMPUTES, 1 },
	{ "00101 tt hhhhh ggggg ... fffff 1010011", COMPUTES, 1 },		// fmin, fmax
	{ "01011 tt ..... ggggg ... fffff 1010011", TAKES_ROOT, 1 },
	{ "00100 .. hhhhh ggggg ... fffff 1010011", MOVES },			// fmv, fneg
	{ "01000 .. ..... ggggg ... fffff 1010011", CONVERTS },
	{ "10100 .. hhhhh ggggg ... DDDDD 1010011", SHUFFLES },			// feq
	{ "11000 .. ..... ggggg ... DDDDD 1010011", CONVERTS },
	{ "11010 .. ..... NNNNN ... fffff 1010011", CONVERTS },
	{ "11100 .. ..... ggggg ... DDDDD 1010011", MOVES },
	{ "11110 .. 00001 ..... ... fffff 1010011", MOVES },			// fli
	{ "11110 .. ..... NNNNN ... fffff 1010011", MOVES },
	{ "0000001 MMMMM NNNNN 0.. DDDDD 011.011", MULTIPLIES, 1 },
	{ "0000001 MMMMM NNNNN 1.. DDDDD 011.011", DIVIDES, 1 },
	{ "0100000 MMMMM NNNNN 000 DDDDD 011.011", ADDS, 1 },			// sub
	{ "0000000 MMMMM NNNNN 100 DDDDD 0110011", XORS },
	{ "....... MMMMM NNNNN ... DDDDD 011.011", SHUFFLES },
	{ "............ NNNNN ... DDDDD 001.011", SHUFFLES },
	{ "............ ..... ... ..... 0001111", MOVES },			// fence, cbo
	{ "............ ..... 000 ..... 1110011", MOVES },			// wrs
	{ "............ NNNNN 0.. DDDDD 1110011", SHUFFLES },			// csrrw
	{ "............ ..... 1.. DDDDD 1110011", SHUFFLES },
	{ 0 },
};
// clang-format on

// Gathers the bits of a number. Each character of `places` is where a bit of the word goes, from
// the bit `top` down, as a digit in base 32. A dot skips one.
static int32_t scattered(uint32_t word, int top, const char *places, bool is_signed)
{
	int32_t number = 0, sign = 0;
	for (; *places; places++, top--) {
		if (*places == '.')
			continue;
		int32_t bit = 1 << (*places <= '9' ? *places - '0' : *places - 'a' + 10);
		number |= word >> top & 1 ? bit : 0;
		sign = sign ?: bit;
	}
	return is_signed ? (number ^ sign) - sign : number;
}

static uint32_t with_number(enum rv_opcode opcode, uint32_t type, uint32_t result, uint32_t source,
			    int32_t number)
{
	return (uint32_t)number << 20 | source << 15 | type << 12 | result << 7 | opcode;
}

// The third row of the second quadrant, which works on one of eight registers.
static uint32_t expanded_logic(uint32_t word, int32_t number)
{
	static const struct {
		uint8_t opcode, type, variant;
	} pairs[] = {
		{ RV_REGISTERS, 0, 0x20 },	// sub
		{ RV_REGISTERS, 4 },		// xor
		{ RV_REGISTERS, 6 },		// or
		{ RV_REGISTERS, 7 },		// and
		{ RV_REGISTERS_WORD, 0, 0x20 }, // subw
		{ RV_REGISTERS_WORD, 0 },	// addw
		{ RV_REGISTERS, 0, 1 },		// mul
	};
	uint32_t first = 8 + bits_of(word, 7, 3), second = 8 + bits_of(word, 2, 3);
	uint32_t pair = bits_of(word, 12, 1) << 2 | bits_of(word, 5, 2);
	// Nobody works out the result of a shift to the right, a mask or an extension.
	if (bits_of(word, 10, 2) != 3 || pair == COUNT_OF(pairs))
		return with_number(RV_IMMEDIATE, 7, first, first, number);
	return with_number(pairs[pair].opcode, pairs[pair].type, first, first,
			   (int32_t)(pairs[pair].variant << 5 | second));
}

// An instruction of four bytes with the same work and data flow, for what is no access or jump to a
// fixed place. 0 if there is none.
static uint32_t expanded(uint32_t word)
{
	enum { BREAK = 0x00100073 };
	uint32_t first = bits_of(word, 7, 5), second = bits_of(word, 2, 5);
	int32_t number = scattered(word, 12, "5.....43210", true);
	bool is_variant = bits_of(word, 12, 1);
	switch ((word & 3) << 4 | bits_of(word, 13, 3)) {
	case 0x00:
		number = scattered(word, 12, "54987623", false);
		return number ? with_number(RV_IMMEDIATE, 0, 8 + second % 8, STACK_POINTER, number)
			      : BREAK;
	case 0x10:
		return with_number(RV_IMMEDIATE, 0, first, first, number);
	case 0x11:
		return with_number(RV_IMMEDIATE_WORD, 0, first, first, number);
	case 0x12:
		return with_number(RV_IMMEDIATE, 0, first, 0, number);
	case 0x13:
		if (first == STACK_POINTER)
			return with_number(RV_IMMEDIATE, 0, first, first,
					   scattered(word, 12, "9.....46875", true));
		return (uint32_t)number << 12 | (number ? first << 7 : 0) | RV_UPPER;
	case 0x14:
		return expanded_logic(word, number);
	case 0x20:
		return with_number(RV_IMMEDIATE, 1, first, first, number & 63);
	case 0x24:
		if (second)
			return is_variant
				       ? with_number(RV_REGISTERS, 0, first, first, (int32_t)second)
				       : with_number(RV_IMMEDIATE, 0, first, second, 0);
		return first ? with_number(RV_JUMP_TO_REGISTER, 0, is_variant, first, 0) : BREAK;
	default:
		return 0;
	}
}

static bool is_link(uint8_t number)
{
	return number == RETURN_ADDRESS || number == OTHER_LINK;
}

static void lead(struct description *out, enum flow flow, uint64_t target, uint8_t first,
		 uint8_t second)
{
	out->work.flow = flow;
	out->work.target = target;
	struct step *step = describe_step(out, RESULT_UNKNOWN, 1, NO_REGISTER);
	step_read(step, first);
	step_read(step, second);
}

static bool describe_compressed_branch(struct description *out, uint64_t address)
{
	enum { JUMP = 5 };
	uint32_t word = out->word, type = bits_of(word, 13, 3);
	if ((word & 3) != 1 || type < JUMP)
		return false;
	if (type == JUMP)
		lead(out, FLOW_JUMP, address + scattered(word, 12, "b498a673215", true),
		     NO_REGISTER, NO_REGISTER);
	else
		lead(out, FLOW_BRANCH, address + scattered(word, 12, "843...76215", true),
		     8 + bits_of(word, 7, 3), NO_REGISTER);
	return true;
}

static bool describe_branch(struct description *out, uint64_t address)
{
	enum { SYSTEM_CALL = RV_SYSTEM, BREAK = 0x00100073, UNIMPLEMENTED = 0xc0001073 };
	uint32_t word = out->word;
	uint8_t result = general_at(out, 7), source = general_at(out, 15);
	if ((word & 0x7f) == RV_BRANCH)
		lead(out, FLOW_BRANCH,
		     address + scattered(word, 31, "ca98765.............4321b", true), source,
		     general_at(out, 20));
	else if ((word & 0x7f) == RV_JUMP)
		lead(out, is_link(result) ? FLOW_CALL : FLOW_JUMP,
		     address + scattered(word, 31, "ka987654321bjihgfedc", true), NO_REGISTER,
		     NO_REGISTER);
	else if ((word & 0x7f) == RV_JUMP_TO_REGISTER)
		lead(out,
		     is_link(result)   ? FLOW_CALL
		     : is_link(source) ? FLOW_END
				       : FLOW_INDIRECT_JUMP,
		     0, source, NO_REGISTER);
	else if (word == SYSTEM_CALL || word == BREAK || word == UNIMPLEMENTED)
		lead(out, word == SYSTEM_CALL ? FLOW_CALL : FLOW_END, 0, NO_REGISTER, NO_REGISTER);
	else
		return false;
	out->work.is_system_call = word == SYSTEM_CALL;
	return true;
}

// Those whose results are worked out, since addresses are made of them. The forms for words are
// taken to have small numbers.
static bool describe_arithmetic(struct description *out, uint64_t address)
{
	enum { SHIFTED_SUM = 0x10, UNSIGNED_SUM = 0x04, FOR_WORDS = 8 };
	uint32_t word = out->word, opcode = word & 0x7f, type = bits_of(word, 12, 3);
	uint32_t variant = word >> 25;
	uint8_t result = general_at(out, 7), source = general_at(out, 15);
	bool has_number = (opcode & ~FOR_WORDS) == RV_IMMEDIATE;
	bool has_two = (opcode & ~FOR_WORDS) == RV_REGISTERS;
	int32_t number = signed_bits_of(word, 20, 12);
	out->work.counted_as = LOOP_SCALAR_INTEGER;
	if (opcode == RV_UPPER || opcode == RV_ADD_TO_PC) {
		describe_address(out, result,
				 (int32_t)(word & 0xfffff000) +
					 (opcode == RV_ADD_TO_PC ? address : 0));
	} else if (has_number && type == 0) {
		describe_sum(out, result, source, NO_REGISTER, 0, number);
		// A move and the load of a number are written as additions.
		out->work.operations = number && source != NO_REGISTER;
	} else if (has_two && (type == 0 ? !variant || variant == UNSIGNED_SUM
					 : variant == SHIFTED_SUM && type % 2 == 0)) {
		describe_sum(out, result, general_at(out, 20), source, (int)type / 2, 0);
		out->work.operations = source != NO_REGISTER && general_at(out, 20) != NO_REGISTER;
	} else if (has_number && type == 1 && (variant & ~5) == 0) {
		struct step *step = describe_step(out, RESULT_SHIFTED_LEFT, 1, result);
		step_read(step, source);
		step_add(step, number_operand(number % 64));
	} else {
		return false;
	}
	return true;
}

static void describe_other(struct description *out)
{
	enum { SINGLE, DOUBLE, HALF };
	uint32_t word = out->word;
	const struct form *form = form_find(forms, word);
	if (!form) {
		describe_unseen(out);
		return;
	}
	struct step *step = describe_form(out, form);
	int type = form_field(form, word, 't');
	describe_operations(out, form, 1, type == SINGLE || type == HALF ? 2 : 3, false);
	if (form->action == ADDS)
		step->result = RESULT_DIFFERENCE;
	if (form->action == MULTIPLIES && !bits_of(word, 12, 3))
		step->result = RESULT_PRODUCT;
	// rdcycle and rdtime.
	out->work.reads_clock = (word & 0xffeff07f) == 0xc0002073;
}

static struct instruction_work describe(struct cursor code, uint64_t address,
					struct data_flow *flow)
{
	struct description description, *out = &description;
	uint32_t word = cursor_u8(&code);
	bool is_compressed = rv_is_compressed(word);
	for (int i = 1; i < (is_compressed ? 2 : 4); i++)
		word |= (uint32_t)cursor_u8(&code) << 8 * i;
	*out = (struct description){ .work.size = is_compressed ? 2 : 4,
				     .word = word,
				     .lanes = riscv64_lanes_of(word),
				     .first_vector = FIRST_OWN_VECTOR };
	struct risc_access access = riscv64_access_of(word);
	if (code.overrun) {
		out->work.flow = FLOW_END;
		describe_unseen(out);
	} else if (access.spread != NO_ACCESS) {
		describe_access(out, &access, address);
		out->work.touches_data = access.base != STACK_POINTER;
	} else if ((word & 0x7f) == RV_VECTOR) {
		riscv64_describe_vector(out);
	} else if (!describe_compressed_branch(out, address)) {
		out->word = is_compressed ? expanded(word) : word;
		if (!describe_branch(out, address) && !describe_arithmetic(out, address))
			describe_other(out);
	}
	if (flow)
		*flow = description.flow;
	return description.work;
}

// s0 and s1, and s2 to s11. The floats have the same numbers.
#define SAVED_FROM(first) (REGISTERS_FROM((first) + 8, 2) | REGISTERS_FROM((first) + 18, 10))

const struct isa isa_riscv64 = {
	.describe = describe,
	.jump_table_of = risc_jump_table,
	.stack_pointer = STACK_POINTER,
	.frame_pointer = FRAME_POINTER,
	.first_argument = A0,
	.second_argument = A0 + 1,
	.arguments = REGISTERS_FROM(A0, 2) | REGISTERS_FROM(FIRST_FLOAT + A0, 1),
	.results = REGISTERS_FROM(A0, 2) | REGISTERS_FROM(FIRST_FLOAT + A0, 1),
	.kept_by_calls = SAVED_FROM(0) | SAVED_FROM(FIRST_FLOAT),
};
