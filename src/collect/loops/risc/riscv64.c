// RISC-V: RV64GC, and the scalar extensions of the profile RVA23.
#include "base/memory.h"
#include "collect/loops/risc/description.h"
#include "wire/riscv64_access.h"

enum { RETURN_ADDRESS = 1, STACK_POINTER = 2, OTHER_LINK = 5, FRAME_POINTER = 8, A0 = 10 };
enum { SYSTEM_CALL = OP_SYSTEM, BREAK = 0x00100073, UNIMPLEMENTED = 0xc0001073 };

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

static bool describe_branch(struct description *out, uint64_t address)
{
	uint32_t word = out->word;
	uint8_t result = general_at(out, 7), source = general_at(out, 15);
	if ((word & 0x7f) == OP_BRANCH)
		lead(out, FLOW_BRANCH, address + b_distance(word), source, general_at(out, 20));
	else if ((word & 0x7f) == OP_JAL)
		lead(out, is_link(result) ? FLOW_CALL : FLOW_JUMP, address + j_distance(word),
		     NO_REGISTER, NO_REGISTER);
	else if ((word & 0x7f) == OP_JALR)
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
	uint32_t word = out->word, opcode = word & 0x7f, type = bits(word, 14, 12);
	uint32_t variant = word >> 25;
	uint8_t result = general_at(out, 7), source = general_at(out, 15);
	bool has_number = (opcode & ~FOR_WORDS) == OP_IMM;
	bool has_two = (opcode & ~FOR_WORDS) == OP_OP;
	int32_t number = signed_bits(word, 31, 20);
	out->work.counted_as = LOOP_SCALAR_INTEGER;
	if (opcode == OP_LUI || opcode == OP_AUIPC) {
		describe_address(out, result,
				 (int32_t)(word & 0xfffff000) + (opcode == OP_AUIPC ? address : 0));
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
	if (form->action == MULTIPLIES && !bits(word, 14, 12))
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
	word = word ? rv_full_word(word) : UNIMPLEMENTED;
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
	} else if ((word & 0x7f) == OP_V) {
		riscv64_describe_vector(out);
	} else if (!describe_branch(out, address) && !describe_arithmetic(out, address)) {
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
