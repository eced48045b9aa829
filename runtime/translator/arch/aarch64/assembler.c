#include "translator/arch/aarch64/bits.h"
#include "translator/arch/risc/emit.h"

enum { SMALL_PAGE_BITS = 12, HIGH_PART_SHIFT = 13 };

static uint32_t with_registers(uint32_t word, uint8_t d, uint8_t n, uint8_t m)
{
	return word | d | n << 5 | m << 16;
}

static void emit_access(struct code *code, int size, bool loads, uint8_t reg, struct place place)
{
	uint32_t word = with_registers(0x38000000, reg, place.base, 0) |
			(uint32_t)__builtin_ctz(size) << 30 | loads << 22;
	if (place.offset < 0) // ldur, stur
		emit_word(code, word | (place.offset & 0x1ff) << 12);
	else
		emit_word(code, word | 1 << 24 | place.offset / size << 10);
}

void asm_load(struct code *code, int size, uint8_t to, struct place from)
{
	emit_access(code, size, true, to, from);
}

void asm_store(struct code *code, int size, uint8_t from, struct place to)
{
	emit_access(code, size, false, from, to);
}

void asm_store_pair(struct code *code, uint8_t first, uint8_t second, struct place to)
{
	emit_word(code, with_registers(0xa9000000, first, to.base, 0) | second << 10 |
				(to.offset / 8 & 0x7f) << 15);
}

void asm_operate(struct code *code, enum operation operation, uint8_t to, uint8_t a, uint8_t b)
{
	static const uint32_t words[] = {
		[ADD] = 0x8b000000, [SUBTRACT] = 0xcb000000, [MULTIPLY] = 0x9b007c00,
		[AND] = 0x8a000000, [OR] = 0xaa000000,	     [EXCLUSIVE_OR] = 0xca000000,
	};
	emit_word(code, with_registers(words[operation], to, a, b));
}

void asm_add_number(struct code *code, uint8_t to, uint8_t from, int32_t number)
{
	uint32_t word = number < 0 ? 0xd1000000 | -number << 10 : 0x91000000 | number << 10;
	emit_word(code, with_registers(word, to, from, 0));
}

// add to, from, #pages, lsl #12
static void emit_add_pages(struct code *code, uint8_t to, uint8_t from, uint32_t pages)
{
	emit_word(code, with_registers(0x91400000 | pages << 10, to, from, 0));
}

// ubfm
static void emit_bit_move(struct code *code, uint8_t to, uint8_t from, int rotation, int top)
{
	emit_word(code, with_registers(0xd3400000, to, from, 0) | rotation % 64 << 16 | top << 10);
}

void asm_keep_bits(struct code *code, uint8_t reg, int count, int shift)
{
	emit_bit_move(code, reg, reg, 64 - shift, count - 1);
}

void asm_shift_right(struct code *code, uint8_t reg, int shift)
{
	emit_bit_move(code, reg, reg, shift, 63);
}

// movz, and movk for each further quarter that is not 0
void asm_set(struct code *code, uint8_t to, uint64_t value)
{
	uint32_t word = 0xd2800000;
	for (uint32_t quarter = 0; quarter < 4; quarter++) {
		uint16_t part = value >> 16 * quarter;
		if (part || (!value && !quarter)) {
			emit_word(code, word | quarter << 21 | part << 5 | to);
			word = 0xf2800000;
		}
	}
}

uint8_t asm_stack_pointer(struct code *code, uint8_t spare)
{
	asm_add_number(code, spare, STACK_POINTER, 0);
	return spare;
}

// sub wN, wsp, wN
void asm_subtract_from_stack(struct code *code, uint8_t reg)
{
	emit_word(code, with_registers(0x4b204000, reg, STACK_POINTER, reg));
}

// mrs to, cntvct_el0
void asm_read_ticks(struct code *code, uint8_t to)
{
	emit_word(code, 0xd53be040 | to);
}

// dmb ishst
void asm_order_stores(struct code *code)
{
	emit_word(code, 0xd5033abf);
}

uint32_t asm_high_part(uint32_t offset)
{
	return offset >> HIGH_PART_SHIFT << HIGH_PART_SHIFT;
}

void asm_reach_thread(struct code *code, uint32_t high_part)
{
	_Static_assert(WIRE_THREAD_SIZE >> HIGH_PART_SHIFT <= UINT16_MAX, "one movz sets it");
	if (high_part >> 2 * SMALL_PAGE_BITS == 0) {
		emit_add_pages(code, ADDRESS_REGISTER, THREAD_REGISTER,
			       high_part >> SMALL_PAGE_BITS);
		return;
	}
	asm_set(code, ADDRESS_REGISTER, high_part >> HIGH_PART_SHIFT);
	emit_word(code, with_registers(0x8b000000 | HIGH_PART_SHIFT << 10, ADDRESS_REGISTER,
				       THREAD_REGISTER, ADDRESS_REGISTER));
}

// adrp
struct place asm_reach(struct code *code, uint8_t through, uint64_t address)
{
	uint32_t pages = (address >> SMALL_PAGE_BITS) - ((uint64_t)code->at >> SMALL_PAGE_BITS);
	emit_word(code, 0x90000000 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | through);
	return (struct place){ through, address % (1 << SMALL_PAGE_BITS) };
}

void asm_set_near(struct code *code, uint8_t to, uint64_t address)
{
	emit_word(code, with_registers(0x91000000, to, to, 0) | asm_reach(code, to, address).offset
									<< 10);
}

// cbz, cbnz, or tbz on the sign of a difference
enum condition asm_test(struct code *code, enum test test, uint8_t a, uint8_t b)
{
	if (test == IS_AT_MOST) {
		asm_operate(code, SUBTRACT, a, b, a);
		return 0xb6f80000 | a;
	}
	if (b != ZERO_REGISTER)
		asm_operate(code, EXCLUSIVE_OR, a, a, b);
	return (test == IS_EQUAL ? 0xb4000000 : 0xb5000000) | a;
}

enum condition asm_opposite(enum condition condition)
{
	return condition ^ (matches(condition, CONDITION_BRANCH) ? 1 : 1 << 24);
}

uint32_t asm_branch(enum condition condition, int32_t distance)
{
	uint32_t mask = (matches(condition, TEST_BRANCH) ? 0x3fff : 0x7ffff) << 5;
	return (condition & ~mask) | ((uint32_t)(distance / WORD_SIZE) << 5 & mask);
}

// A jump to what follows it is a no-op. Of all instructions, a core may run these two while another
// core turns one into the other.
static uint32_t jump_word(uint32_t place, uint32_t destination)
{
	uint32_t distance = destination - place;
	return distance == WORD_SIZE ? NO_OP : 0x14000000 | (distance / WORD_SIZE & 0x3ffffff);
}

void asm_jump(struct code *code, uint32_t destination)
{
	emit_word(code, jump_word(code_offset(code), destination));
}

uint32_t asm_patchable_jump(struct code *code)
{
	emit_word(code, NO_OP);
	return code_offset(code) - WORD_SIZE;
}

void arch_redirect(uint32_t field, uint32_t destination)
{
	patch_word(field, jump_word(field, destination));
}

void asm_jump_through(struct code *code, uint8_t reg)
{
	emit_word(code, with_registers(0xd61f0000, 0, reg, 0));
}

//	movz ADDRESS, salt
//	add ADDRESS, ADDRESS, TARGET
//	ubfiz ADDRESS, ADDRESS, #3, #16
//	adrp VALUE, table
//	ldr VALUE, [VALUE, ADDRESS]
//	br VALUE
void asm_table_jump(struct code *code, uint64_t table, uint16_t salt)
{
	asm_set(code, ADDRESS_REGISTER, salt);
	asm_operate(code, ADD, ADDRESS_REGISTER, ADDRESS_REGISTER, TARGET_REGISTER);
	asm_keep_bits(code, ADDRESS_REGISTER, 16, 3);
	asm_reach(code, VALUE_REGISTER, table);
	emit_word(code,
		  with_registers(0xf8606800, VALUE_REGISTER, VALUE_REGISTER, ADDRESS_REGISTER));
	asm_jump_through(code, VALUE_REGISTER);
}

// CTR_EL0 has the smallest lines of any core, and says which steps the caches make needless.
void asm_begin_flush(const uint8_t *start, const uint8_t *end)
{
	enum { NEEDS_NO_CLEANING = 28, NEEDS_NO_INVALIDATION = 29 };
	static uint64_t type;
	if (!type)
		__asm__ volatile("mrs %0, ctr_el0" : "=r"(type));
	uint64_t data_line = WORD_SIZE << bits(type, 19, 16);
	uint64_t code_line = WORD_SIZE << bits(type, 3, 0);
	for (uint64_t at = (uint64_t)start & -data_line;
	     at < (uint64_t)end && !bit(type, NEEDS_NO_CLEANING); at += data_line)
		__asm__ volatile("dc cvau, %0" : : "r"(at) : "memory");
	__asm__ volatile("dsb ish" ::: "memory");
	for (uint64_t at = (uint64_t)start & -code_line;
	     at < (uint64_t)end && !bit(type, NEEDS_NO_INVALIDATION); at += code_line)
		__asm__ volatile("ic ivau, %0" : : "r"(at) : "memory");
}

void asm_end_flush(void)
{
	__asm__ volatile("dsb ish\n\tisb" ::: "memory");
}

// autia or autib of a copy of the target. With a wrong signature, that faults or spoils the
// address, as the branch would have.
static void emit_authentication(const struct instruction *branch, uint8_t target)
{
	enum { KEY_B = 1 << 10, WITH_ZERO = 1 << 13 };
	uint32_t original = branch->shape.encoding.word, word = 0xdac11000 | (original & KEY_B);
	if (target != TARGET_REGISTER)
		asm_operate(&hot, OR, TARGET_REGISTER, ZERO_REGISTER, target);
	bool has_modifier = bit(original, 24) || branch->shape.kind == RETURN;
	uint8_t modifier = emit_read_register(&hot, bits(original, 4, 0), VALUE_REGISTER);
	emit_word(&hot, with_registers(word | (has_modifier ? 0 : WITH_ZERO), TARGET_REGISTER,
				       modifier, 0));
}

void asm_load_target(const struct instruction *branch)
{
	const struct encoding *encoding = &branch->shape.encoding;
	uint8_t from = emit_read_register(&hot, encoding->base, TARGET_REGISTER);
	if (encoding->authenticates) {
		emit_authentication(branch, from);
		from = TARGET_REGISTER;
	}
	emit_bit_move(&hot, TARGET_REGISTER, from, 0, __builtin_popcountl(TARGET_MASK) - 1);
}

// After movprfx: lsl by 0, with its destination, and with its predicate and size if it has those
uint32_t asm_end_of_prefix(uint32_t word)
{
	bool has_predicate = matches(word, PATTERN(0xff3ee000, 0x04102000));
	if (!has_predicate && !matches(word, PATTERN(0xfffffc00, 0x0420bc00)))
		return 0;
	uint32_t size = 1U << bits(word, 23, 22), predicate = has_predicate ? word & 0x1c00 : 0;
	return 0x04038000 | size >> 2 << 22 | predicate | (size & 3) << 8 | field_register(word, D);
}

struct exclusive asm_read_exclusive(uint32_t word)
{
	return (struct exclusive){ field_register(word, N),
				   { field_register(word, D), field_register(word, A) },
				   field_register(word, M),
				   bit(word, 21) ? 2 : 1 };
}

uint32_t asm_exclusive(uint32_t word, struct exclusive registers)
{
	word = with_register(with_register(word, N, registers.base), D, registers.values[0]);
	word = with_register(word, A, registers.values[1]);
	return with_register(word, M, bit(word, 22) ? ZERO_REGISTER : registers.status);
}

uint32_t asm_load_for_store(uint32_t store)
{
	enum { LOADS = 1 << 22, ACQUIRES = 1 << 15 };
	return store | LOADS | ACQUIRES;
}
