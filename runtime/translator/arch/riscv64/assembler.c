// All code in the cache is made of whole, aligned words.
#include "translator/arch/risc/emit.h"
#include "wire/riscv64_encoding.h"

enum { SHIFT_LEFT = 1, SHIFT_RIGHT = 5, WITH_ZEROS = 4 };

static int32_t low_part(int64_t number)
{
	return (int32_t)sign_extend(number, 12);
}

void asm_load(struct code *code, int size, uint8_t to, struct place from)
{
	uint32_t width = __builtin_ctz(size) | (size < 8 ? WITH_ZEROS : 0);
	emit_word(code, i_type(OP_LOAD, width, to, from.base, from.offset));
}

void asm_store(struct code *code, int size, uint8_t from, struct place to)
{
	emit_word(code, s_type(OP_STORE, __builtin_ctz(size), to.base, from, to.offset));
}

void asm_store_pair(struct code *code, uint8_t first, uint8_t second, struct place to)
{
	asm_store(code, 8, first, to);
	asm_store(code, 8, second, (struct place){ to.base, to.offset + 8 });
}

void asm_operate(struct code *code, enum operation operation, uint8_t to, uint8_t a, uint8_t b)
{
	static const struct {
		uint8_t funct3, funct7;
	} codes[] = { [ADD] = { 0 }, [SUBTRACT] = { 0, 0x20 }, [MULTIPLY] = { 0, 1 }, [AND] = { 7 },
		      [OR] = { 6 },  [EXCLUSIVE_OR] = { 4 } };
	emit_word(code, r_type(OP_OP, codes[operation].funct3, codes[operation].funct7, to, a, b));
}

void asm_add_number(struct code *code, uint8_t to, uint8_t from, int32_t number)
{
	emit_word(code, i_type(OP_IMM, 0, to, from, number));
}

void asm_shift_right(struct code *code, uint8_t reg, int shift)
{
	emit_word(code, i_type(OP_IMM, SHIFT_RIGHT, reg, reg, shift));
}

void asm_keep_bits(struct code *code, uint8_t reg, int count, int shift)
{
	emit_word(code, i_type(OP_IMM, SHIFT_LEFT, reg, reg, 64 - count));
	asm_shift_right(code, reg, 64 - count - shift);
}

// lui and addiw, or a load if it has more than 32 bits
void asm_set(struct code *code, uint8_t to, uint64_t value)
{
	int64_t number = (int64_t)value, low = low_part(number);
	if (number != (int32_t)number) {
		asm_load(code, 8, to, asm_reach(code, to, (uint64_t)add_literal(value)));
		return;
	}
	if (number != low)
		emit_word(code, u_type(OP_LUI, to, number - low));
	if (low || !number)
		emit_word(code, i_type(OP_IMM_32, 0, to, number == low ? ZERO_REGISTER : to, low));
}

uint8_t asm_stack_pointer(struct code *code, uint8_t spare)
{
	(void)code;
	(void)spare;
	return STACK_POINTER;
}

// subw reg, sp, reg
void asm_subtract_from_stack(struct code *code, uint8_t reg)
{
	emit_word(code, r_type(OP_OP_32, 0, 0x20, reg, STACK_POINTER, reg));
}

// rdtime
void asm_read_ticks(struct code *code, uint8_t to)
{
	emit_word(code, 0xc0102073 | to << 7);
}

// fence w, w
void asm_order_stores(struct code *code)
{
	emit_word(code, 0x0110000f);
}

uint32_t asm_high_part(uint32_t offset)
{
	return offset - low_part(offset);
}

void asm_reach_thread(struct code *code, uint32_t high_part)
{
	emit_thread_address(code, high_part);
}

// auipc
struct place asm_reach(struct code *code, uint8_t through, uint64_t address)
{
	int64_t distance = (int64_t)(address - (uint64_t)code->at);
	emit_word(code, u_type(OP_AUIPC, through, distance - low_part(distance)));
	return (struct place){ through, low_part(distance) };
}

void asm_set_near(struct code *code, uint8_t to, uint64_t address)
{
	asm_add_number(code, to, to, asm_reach(code, to, address).offset);
}

enum condition asm_test(struct code *code, enum test test, uint8_t a, uint8_t b)
{
	enum { BEQ = 0, BNE = 1, BGE = 5 };
	(void)code;
	return b_type(test == IS_AT_MOST ? BGE : test == IS_EQUAL ? BEQ : BNE, b, a, 0);
}

enum condition asm_opposite(enum condition condition)
{
	return condition ^ 1 << 12;
}

uint32_t asm_branch(enum condition condition, int32_t distance)
{
	return b_type(funct3_of(condition), field_register(condition, RS1),
		      field_register(condition, RS2), distance);
}

static bool is_near(int32_t distance)
{
	return distance == sign_extend(distance, 21);
}

static void emit_jalr(struct code *code, struct place target)
{
	emit_word(code, i_type(OP_JALR, 0, ZERO_REGISTER, target.base, target.offset));
}

void asm_jump_through(struct code *code, uint8_t reg)
{
	emit_jalr(code, (struct place){ reg });
}

void asm_jump(struct code *code, uint32_t destination)
{
	int32_t distance = (int32_t)(destination - code_offset(code));
	if (is_near(distance))
		emit_word(code, j_type(ZERO_REGISTER, distance));
	else
		emit_jalr(code, asm_reach(code, VALUE_REGISTER, (uint64_t)cache + destination));
}

static uint64_t *far_destination(uint32_t field)
{
	return (uint64_t *)(LITERALS_START + CACHE_SIZE) + field / sizeof(uint64_t);
}

// Only the first word is ever patched, and a core fetches an aligned word at once.
//	auipc VALUE, the far destination	; or, to a near one: jal destination
//	ld VALUE, [VALUE + its low part]
//	jr VALUE
uint32_t asm_patchable_jump(struct code *code)
{
	uint32_t field = code_offset(code);
	asm_load(code, 8, VALUE_REGISTER,
		 asm_reach(code, VALUE_REGISTER, (uint64_t)far_destination(field)));
	asm_jump_through(code, VALUE_REGISTER);
	return field;
}

void arch_redirect(uint32_t field, uint32_t destination)
{
	int32_t distance = (int32_t)(destination - field);
	if (is_near(distance)) {
		patch_word(field, j_type(ZERO_REGISTER, distance));
		return;
	}
	uint64_t *literal = far_destination(field);
	int64_t way = (uint8_t *)literal - (cache + field);
	patch_literal(literal, destination, is_flushed(field));
	patch_word(field, u_type(OP_AUIPC, VALUE_REGISTER, way - low_part(way)));
}

void asm_table_jump(struct code *code, uint64_t table, uint16_t salt)
{
	asm_set(code, ADDRESS_REGISTER, salt);
	asm_operate(code, ADD, ADDRESS_REGISTER, ADDRESS_REGISTER, TARGET_REGISTER);
	asm_keep_bits(code, ADDRESS_REGISTER, 16, 3);
	struct place entry = asm_reach(code, VALUE_REGISTER, table);
	asm_operate(code, ADD, VALUE_REGISTER, VALUE_REGISTER, ADDRESS_REGISTER);
	asm_load(code, 8, VALUE_REGISTER, entry);
	asm_jump_through(code, VALUE_REGISTER);
}

void asm_begin_flush(const uint8_t *start, const uint8_t *end)
{
	(void)start;
	(void)end;
}

// fence.i would serve only this core, and the thread may move to another. The kernel heeds no
// range.
void asm_end_flush(void)
{
	system_call(SYS_riscv_flush_icache, cache, cache + CACHE_SIZE, 0);
}

void asm_load_target(const struct instruction *branch)
{
	enum { ANDI = 7 };
	const struct encoding *encoding = &branch->shape.encoding;
	if (opcode_of(encoding->word) == OP_JAL) {
		asm_set(&hot, TARGET_REGISTER, encoding->number);
		return;
	}
	uint8_t from = emit_read_register(&hot, encoding->base, TARGET_REGISTER);
	if (encoding->number) {
		asm_add_number(&hot, TARGET_REGISTER, from, (int32_t)encoding->number);
		from = TARGET_REGISTER;
	}
	emit_word(&hot, i_type(OP_IMM, ANDI, TARGET_REGISTER, from, (int64_t)TARGET_MASK));
}

static bool is_store(uint32_t word)
{
	return bit(word, 27);
}

uint32_t asm_end_of_prefix(uint32_t word)
{
	(void)word;
	return 0;
}

struct exclusive asm_read_exclusive(uint32_t word)
{
	return (struct exclusive){ field_register(word, RS1),
				   { field_register(word, is_store(word) ? RS2 : RD) },
				   field_register(word, RD),
				   1 };
}

uint32_t asm_exclusive(uint32_t word, struct exclusive registers)
{
	word = with_register(word, RS1, registers.base);
	word = with_register(word, RS2, is_store(word) ? registers.values[0] : ZERO_REGISTER);
	return with_register(word, RD, is_store(word) ? registers.status : registers.values[0]);
}

uint32_t asm_load_for_store(uint32_t store)
{
	enum { STORES = 1 << 27, ACQUIRES = 1 << 26 };
	return (store & ~STORES) | ACQUIRES;
}
