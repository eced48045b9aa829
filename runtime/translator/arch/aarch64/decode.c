#include "translator/arch/risc/decode.h"

#include "translator/arch/aarch64/bits.h"
#include "translator/arch/aarch64/cpu.h"
#include "translator/arch/risc/abi.h"
#include "translator/arch/risc/branches.h"

static uint64_t relative(const struct instruction *instruction, int high, int low)
{
	return instruction->address +
	       sign_extend(bits(instruction->shape.encoding.word, high, low), high - low + 1) *
		       WORD_SIZE;
}

// br, blr and ret, also with a key. Other forms change the exception level, or are newer.
static void decode_indirect(struct shape *shape)
{
	struct encoding *encoding = &shape->encoding;
	uint32_t word = encoding->word;
	bool is_return = bits(word, 24, 21) == 2;
	encoding->authenticates = matches(word, PATTERN(0xffdff81f, 0xd61f081f)) ||
				  matches(word, PATTERN(0xffdff800, 0xd71f0800)) ||
				  (word | 1 << 10) == 0xd65f0fff;
	if (encoding->authenticates
		    ? !cpu_authenticates()
		    : !matches(word, PATTERN(0xff9ffc1f, 0xd61f0000)) || bits(word, 22, 21) == 3) {
		bool is_newer_return = is_return && bit(word, 11) && cpu_authenticates();
		shape->kind = is_newer_return ? UNKNOWN_EXTENSION : INVALID_OPCODE;
		return;
	}
	shape->kind = is_return ? RETURN : bit(word, 21) ? INDIRECT_CALL : INDIRECT_JUMP;
	encoding->base =
		is_return && encoding->authenticates ? LINK_REGISTER : field_register(word, N);
	encoding->link = bit(word, 21) ? LINK_REGISTER : ZERO_REGISTER;
}

static void decode_system(struct shape *shape)
{
	enum { VIRTUAL_COUNT = 0x5f02, SYNCHRONIZED_VIRTUAL_COUNT = 0x5f06 };
	struct encoding *encoding = &shape->encoding;
	uint32_t word = encoding->word, name = bits(word, 19, 5);
	bool reads_register = bits(word, 21, 20) == 3;
	if (reads_register && shared->hermetic &&
	    (name == VIRTUAL_COUNT || name == SYNCHRONIZED_VIRTUAL_COUNT))
		shape->kind = READS_CLOCK;
	else if (reads_register && cpu_fixes_register(name, &encoding->number))
		encoding->form = SETS_NUMBER;
	else if (matches(word, PATTERN(0xffffff3f, 0xd503211f)) || word == 0xd503251f)
		encoding->form = NAMES_SCRATCH; // pacia1716 and its kin, chkfeat
	else if (matches(word, PATTERN(0xfffff0ff, 0xd503305f)))
		encoding->form = CLEARS_EXCLUSIVE;
	else if (matches(word, PATTERN(0xfffff0ff, 0xd50330df)))
		shape->may_change_code = true; // isb
	else if (matches(word, PATTERN(0xfffff9ff, 0xd503417f)) && cpu_has_hidden_streaming())
		shape->kind = UNKNOWN_EXTENSION; // smstart
}

static void decode_branch_or_system(struct instruction *instruction, size_t available)
{
	struct shape *shape = &instruction->shape;
	uint32_t word = shape->encoding.word;
	if (bits(word, 30, 26) == 5) {
		shape->kind = bit(word, 31) ? CALL : JUMP;
		shape->encoding.link = bit(word, 31) ? LINK_REGISTER : ZERO_REGISTER;
		shape->encoding.number = relative(instruction, 25, 0);
		if (shape->kind == JUMP)
			find_marker(instruction, available);
	} else if (matches(word, CONDITION_BRANCH) && bit(word, 4) && !cpu_has_hinted_branches()) {
		shape->kind = INVALID_OPCODE;
	} else if (matches(word, CONDITION_BRANCH) && bits(word, 3, 1) == 7) {
		shape->kind = JUMP; // b.al and b.nv are always taken
		shape->encoding.number = relative(instruction, 23, 5);
	} else if (matches(word, CONDITION_BRANCH) || matches(word, COMPARE_BRANCH) ||
		   matches(word, TEST_BRANCH)) {
		shape->kind = CONDITIONAL_JUMP;
		shape->encoding.number =
			relative(instruction, matches(word, TEST_BRANCH) ? 18 : 23, 5);
	} else if (bits(word, 31, 24) == 0xd4) {
		shape->kind = matches(word, PATTERN(0xffe0001f, 0xd4000001)) ? SYSTEM_CALL
									     : INVALID_OPCODE;
	} else if (bits(word, 31, 22) == 0x354) {
		decode_system(shape);
	} else if (bits(word, 31, 25) == 0x6b) {
		decode_indirect(shape);
	} else if (bits(word, 30, 25) == 0x3a && cpu_has_hidden_branches()) {
		shape->kind = UNKNOWN_EXTENSION;
	}
}

// It becomes a load through TARGET_REGISTER, of the same size and sign.
static void decode_literal(struct instruction *instruction)
{
	static const uint32_t loads[2][4] = { { 0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000 },
					      { 0xbd400000, 0xfd400000, 0x3dc00000 } };
	struct encoding *encoding = &instruction->shape.encoding;
	uint32_t load = loads[bit(encoding->word, 26)][bits(encoding->word, 31, 30)];
	encoding->form = LOADS_LITERAL;
	encoding->number = relative(instruction, 23, 5);
	encoding->word = load ? load | TARGET_REGISTER << 5 | field_register(encoding->word, D) : 0;
}

// Its three instructions must stay side by side, so no register can have a stand-in.
static void decode_copy_or_fill(struct shape *shape)
{
	uint32_t word = shape->encoding.word;
	bool names_stolen = is_stolen(field_register(word, D)) ||
			    is_stolen(field_register(word, N)) ||
			    is_stolen(field_register(word, M));
	shape->kind = names_stolen ? UNKNOWN_OPERANDS : PLAIN;
	uint32_t stage = copy_or_fill_stage(word);
	shape->followers = stage < 2 ? 2 - stage : 0;
}

static void decode_access(struct instruction *instruction)
{
	struct encoding *encoding = &instruction->shape.encoding;
	uint32_t word = encoding->word;
	encoding->loads = encoding->operands.writes >> D & 1;
	if (matches(word, PATTERN(0x3b000000, 0x18000000)))
		decode_literal(instruction);
	else if (matches(word, COPY_OR_FILL))
		decode_copy_or_fill(&instruction->shape);
	else if (matches(word, PATTERN(0x3f800000, 0x08000000)) &&
		 (bit(word, 31) || !bit(word, 21)))
		encoding->form = bit(word, 22) ? LOADS_EXCLUSIVE : STORES_EXCLUSIVE;
	else if (field_register(word, N) == STACK_POINTER)
		note_restored_arguments(encoding);
}

static void decode_arithmetic(struct instruction *instruction)
{
	enum { GO_FRAME_REGISTER = 20 }; // Go's prologues set the stack pointer by way of it
	struct shape *shape = &instruction->shape;
	uint32_t word = shape->encoding.word;
	uint8_t source = field_register(word, N);
	if (matches(word, PATTERN(0x1f000000, 0x10000000))) { // adr, adrp
		int64_t distance = sign_extend(bits(word, 23, 5) << 2 | bits(word, 30, 29), 21);
		shape->encoding.form = SETS_NUMBER;
		shape->encoding.number =
			bit(word, 31) ? (instruction->address & -4096UL) + distance * 4096
				      : instruction->address + distance;
	} else if (matches(word, PATTERN(0xbf80001f, 0x9100001f))) { // add sp, source, #number
		shape->loads_stack_pointer = source != STACK_POINTER && source != FRAME_POINTER;
		shape->encoding.drops_frame = source == FRAME_POINTER;
		shape->switches_stack = shape->loads_stack_pointer && source != GO_FRAME_REGISTER;
	} else {
		shape->encoding.adds_to_stack = matches(word, PATTERN(0xffe003ff, 0x8b2003ff));
	}
}

enum decode_result arch_decode(uint64_t address, size_t available, struct instruction *instruction)
{
	if (address % WORD_SIZE)
		return MISALIGNED;
	if (available < WORD_SIZE)
		return CUT_SHORT;
	uint32_t word = *(const volatile uint32_t *)address, group = bits(word, 28, 25);
	instruction->address = address;
	instruction->shape = shape_of(word, WORD_SIZE);
	memcpy(instruction->bytes, &word, sizeof(word));
	if (group >> 1 == 5)
		decode_branch_or_system(instruction, available);
	else if ((group & 5) == 4)
		decode_access(instruction);
	else if (group == 2 && cpu_has_vectors())
		vectors_are_used = true;
	else if (group < 4 && !(group == 0 && bit(word, 31) && cpu_has_hidden_streaming()))
		instruction->shape.kind = INVALID_OPCODE;
	else if (group < 4)
		instruction->shape.kind = UNKNOWN_EXTENSION;
	else
		decode_arithmetic(instruction);
	return DECODED;
}

struct stub_step stub_step_of(uint32_t word)
{
	if (matches(word, PATTERN(0xffffff3f, 0xd503241f))) // bti
		return (struct stub_step){ STUB_IDLES };
	if (matches(word, PATTERN(0xffc00000, 0x91000000)))
		return (struct stub_step){ STUB_ADDS, bits(word, 21, 10) };
	if (matches(word, PATTERN(0xffc00000, 0xf9400000)))
		return (struct stub_step){ STUB_LOADS, bits(word, 21, 10) * sizeof(uint64_t) };
	return (struct stub_step){ STUB_OTHER };
}
