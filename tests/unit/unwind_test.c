#include <dwarf.h>

#include "unit.h"
#include "unwind/address_space.h"
#include "unwind/expression.h"

TEST(mappings_agree_with_a_table_of_every_address)
{
	enum { ADDRESSES = 64 };
	AUTO(recording_drop) struct recording *rec = recording_new();
	struct code_files files = code_files_init(rec);
	AUTO(address_space_clear) struct address_space space = { &files };
	struct code_file *file = code_files_add(&files, "/unreadable", -1, &(struct stat){ 0 });
	uint64_t offset_at[ADDRESSES] = { 0 };
	uint64_t seed = 1;
	for (size_t round = 1; round < 2000; round++) {
		uint64_t start = next_random(&seed) % ADDRESSES;
		uint64_t end = start + 1 + next_random(&seed) % MIN(ADDRESSES - start, 12);
		address_space_map(&space, start, end, round * 100, file);
		for (uint64_t address = start; address < end; address++)
			offset_at[address] = round * 100 + address - start;
		for (uint64_t address = 0; address < ADDRESSES; address++) {
			const struct code_region *region = address_space_find(&space, address);
			assert_int_equal(region ? address - region->bias : 0, offset_at[address]);
		}
	}
	free(code_files_finish(&files));
}

enum { FAILS = 0xdead };

static uint64_t evaluate(const Dwarf_Op *ops, size_t count)
{
	static const uint64_t words[] = { 11, 22, 0x1234 };
	struct stack_memory memory = { .address = 0x1000,
				       .bytes = (const char *)words,
				       .size = sizeof(words) };
	struct unwind_state state = { .registers.value = { [7] = 0x1000, [16] = 0x40c },
				      .known = 1 << 7 | 1 << 16 };
	struct expression_result result;
	return expression_evaluate(ops, count, &state, 0x1008, &memory, &result) ? result.value
										 : FAILS;
}

#define EVALUATE(...) evaluate((Dwarf_Op[]){ __VA_ARGS__ }, COUNT_OF(((Dwarf_Op[]){ __VA_ARGS__ })))

TEST(expressions)
{
	// The rule that linkers give PLT stubs: one more word from byte 11 on.
	assert_int_equal(EVALUATE({ DW_OP_breg7, 8 }, { DW_OP_breg16 }, { DW_OP_lit15 },
				  { DW_OP_and }, { DW_OP_lit11 }, { DW_OP_ge }, { DW_OP_lit3 },
				  { DW_OP_shl }, { DW_OP_plus }),
			 0x1010);
	assert_int_equal(EVALUATE({ DW_OP_call_frame_cfa }, { DW_OP_deref }), 22);
	assert_int_equal(EVALUATE({ DW_OP_breg7, 16 }, { DW_OP_deref_size, 1 }), 0x34);
	assert_int_equal(EVALUATE({ DW_OP_lit9 }, { DW_OP_lit2 }, { DW_OP_swap }, { DW_OP_minus }),
			 -7);
	assert_int_equal(EVALUATE({ DW_OP_lit1 }, { DW_OP_lit2 }, { DW_OP_lit3 }, { DW_OP_rot }),
			 2);
	assert_int_equal(EVALUATE({ DW_OP_lit5 }, { DW_OP_lit1, .offset = 1 },
				  { DW_OP_bra, 1, .offset = 2 }, { DW_OP_lit6, .offset = 5 },
				  { DW_OP_neg, .offset = 6 }),
			 -5);
}

TEST(bad_expressions_fail)
{
	assert_int_equal(EVALUATE({ DW_OP_plus }), FAILS);
	assert_int_equal(EVALUATE({ DW_OP_breg3 }), FAILS);
	assert_int_equal(EVALUATE({ DW_OP_bregx, 1000 }), FAILS);
	assert_int_equal(EVALUATE({ DW_OP_breg7, 17 }, { DW_OP_deref }), FAILS);
	assert_int_equal(EVALUATE({ DW_OP_lit1 }, { DW_OP_lit0 }, { DW_OP_div }), FAILS);
	assert_int_equal(EVALUATE({ DW_OP_skip, -3 }), FAILS);
	assert_int_equal(EVALUATE({ DW_OP_lit1 }, { DW_OP_skip, -4, .offset = 1 }), FAILS);
}

TEST(stubs_without_unwind_data)
{
	static const uint8_t lazy[16] = { 0xff, 0x25, 0x10, 0, 0, 0, 0x68, 1, 0, 0, 0, 0xe9 };
	static const uint8_t first[16] = { 0xff, 0x35, 0, 0, 0, 0, 0xff, 0x25 };
	const struct arch *arch = &arch_x86_64;
	assert_int_equal(arch->plt_slot(lazy, 16, 0x1000), 0x1016);
	assert_int_equal(arch->plt_slot(first, 16, 0x1000), 0);
	assert_int_equal(arch->plt_frame_size(lazy, 16, 6), 8);
	assert_int_equal(arch->plt_frame_size(lazy, 16, 11), 16);
	assert_int_equal(arch->plt_frame_size(first, 16, 0), 16);
	assert_int_equal(arch->plt_frame_size(first, 16, 6), 24);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_agree_with_a_table_of_every_address),
		cmocka_unit_test(expressions),
		cmocka_unit_test(bad_expressions_fail),
		cmocka_unit_test(stubs_without_unwind_data),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
