#include "translator/arch/risc/decode.h"

#include "translator/arch/risc/abi.h"
#include "translator/arch/risc/branches.h"
#include "translator/arch/riscv64/cpu.h"
#include "wire/riscv64_compressed.h"
#include "wire/riscv64_encoding.h"

enum { HALF_SIZE = 2, COMPRESSED_NO_OP = 1 };

static bool is_link(uint8_t reg)
{
	return reg == LINK_REGISTER || reg == OTHER_LINK_REGISTER;
}

// One that leaves its address in another register is taken as an indirect jump, which can do that.
static void decode_jal(struct instruction *instruction, size_t available)
{
	struct shape *shape = &instruction->shape;
	uint32_t word = shape->encoding.word;
	uint8_t link = shape->encoding.link = field_register(word, RD);
	shape->encoding.number = instruction->address + j_distance(word);
	shape->kind = is_link(link) ? CALL : link ? INDIRECT_JUMP : JUMP;
	if (shape->kind == JUMP)
		find_marker(instruction, available);
}

// As the manual's hints for the prediction of returns have it.
static void decode_jalr(struct shape *shape)
{
	struct encoding *encoding = &shape->encoding;
	encoding->link = field_register(encoding->word, RD);
	encoding->base = field_register(encoding->word, RS1);
	encoding->number = i_number(encoding->word);
	if (funct3_of(encoding->word))
		shape->kind = INVALID_OPCODE;
	else if (is_link(encoding->link))
		shape->kind = INDIRECT_CALL;
	else if (is_link(encoding->base) && !encoding->link && !encoding->number)
		shape->kind = RETURN;
	else
		shape->kind = INDIRECT_JUMP;
}

static void decode_branch(struct instruction *instruction)
{
	struct shape *shape = &instruction->shape;
	uint32_t word = shape->encoding.word;
	shape->kind = bits(word, 14, 13) == 1 ? INVALID_OPCODE : CONDITIONAL_JUMP;
	shape->encoding.number = instruction->address + b_distance(word);
}

static void decode_vector(struct shape *shape)
{
	if (cpu_has_vectors())
		vectors_are_used = true;
	else if (cpu_has_hidden_vectors())
		shape->kind = UNKNOWN_EXTENSION;
}

static void decode_system(struct shape *shape)
{
	enum { ECALL = 0x73, EBREAK = 0x100073, VSTART = 8, VCSR = 0xf, VL = 0xc20, VLENB = 0xc22 };
	uint32_t word = shape->encoding.word, name = bits(word, 31, 20);
	if (word == ECALL)
		shape->kind = SYSTEM_CALL;
	else if (word == EBREAK)
		shape->kind = INVALID_OPCODE;
	else if (shared->hermetic && matches(word, PATTERN(0xfffff07f, 0xc0102073))) // rdtime
		shape->kind = READS_CLOCK;
	else if (bits(word, 13, 12) &&
		 ((name >= VSTART && name <= VCSR) || (name >= VL && name <= VLENB)))
		decode_vector(shape);
}

static void decode_stack_change(struct shape *shape)
{
	struct encoding *encoding = &shape->encoding;
	uint32_t word = encoding->word;
	uint8_t source = field_register(word, RS1) ?: field_register(word, RS2);
	encoding->adds_to_stack = matches(word, PATTERN(0xfe0ff07f, 0x00010033));
	encoding->drops_frame = source == FRAME_POINTER;
	shape->loads_stack_pointer = shape->switches_stack =
		encoding->loads || (source != STACK_POINTER && source != FRAME_POINTER);
}

static void decode_word(struct instruction *instruction, size_t available)
{
	enum { LOAD_RESERVED = 2, STORE_CONDITIONAL = 3, FENCE_I = 1 };
	struct shape *shape = &instruction->shape;
	struct encoding *encoding = &shape->encoding;
	uint32_t word = encoding->word;
	switch (opcode_of(word)) {
	case OP_JAL:
		decode_jal(instruction, available);
		break;
	case OP_JALR:
		decode_jalr(shape);
		break;
	case OP_BRANCH:
		decode_branch(instruction);
		break;
	case OP_AUIPC:
		encoding->form = SETS_NUMBER;
		encoding->number = instruction->address + (int32_t)(word & -4096U);
		break;
	case OP_LOAD:
		encoding->loads = true;
		if (field_register(word, RS1) == STACK_POINTER)
			note_restored_arguments(encoding);
		break;
	case OP_AMO:
		if (bits(word, 14, 13) != 1) // neither a word nor a double word
			break;
		if (bits(word, 31, 27) == LOAD_RESERVED && !field_register(word, RS2))
			encoding->form = LOADS_EXCLUSIVE;
		else if (bits(word, 31, 27) == STORE_CONDITIONAL)
			encoding->form = STORES_EXCLUSIVE;
		break;
	case OP_MISC_MEM:
		shape->may_change_code = funct3_of(word) == FENCE_I;
		break;
	case OP_SYSTEM:
		decode_system(shape);
		break;
	case OP_LOAD_FP:
	case OP_STORE_FP:
		if (has_vector_width(word))
			decode_vector(shape);
		break;
	case OP_V:
	case OP_VE:
		decode_vector(shape);
		break;
	default:
		if (bits(word, 4, 0) == 0x1f) // it is longer, and no such instruction is defined
			shape->kind = INVALID_OPCODE;
		break;
	}
}

enum decode_result arch_decode(uint64_t address, size_t available, struct instruction *instruction)
{
	const volatile uint16_t *halves = (const volatile uint16_t *)address;
	if (address % HALF_SIZE)
		return MISALIGNED;
	if (available < HALF_SIZE)
		return CUT_SHORT;
	uint32_t word = halves[0];
	uint8_t size = rv_is_compressed(word) ? HALF_SIZE : WORD_SIZE;
	if (available < size)
		return CUT_SHORT;
	if (size == WORD_SIZE)
		word |= (uint32_t)halves[1] << 16;
	memcpy(instruction->bytes, &word, sizeof(word));
	bool is_zero = !word;
	// The CPU may lack any other, so that is copied as it is, after a no-op that fills its
	// word.
	if (size == HALF_SIZE)
		word = expand_compressed(word) ?: word << 16 | COMPRESSED_NO_OP;
	instruction->address = address;
	instruction->shape = shape_of(word, size);
	decode_word(instruction, available);
	if (is_zero)
		instruction->shape.kind = INVALID_OPCODE;
	if (writes_register(&instruction->shape.encoding, STACK_POINTER))
		decode_stack_change(&instruction->shape);
	return DECODED;
}

struct stub_step stub_step_of(uint32_t word)
{
	if (matches(word, PATTERN(0x707f, 0x3000 | OP_LOAD)))
		return (struct stub_step){ STUB_LOADS, i_number(word) };
	return (struct stub_step){ STUB_OTHER };
}
