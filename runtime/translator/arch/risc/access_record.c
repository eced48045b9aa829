// Writes the code that appends a record to the access log. VALUE_REGISTER points to the record.
#include "translator/arch/risc/accesses.h"

// Loads and stores reach this far back on both architectures.
enum { MOST_BYTES_BACK = 256 };

// Returns the offset of the record from VALUE_REGISTER.
static int32_t emit_reservation(struct code *code, struct place cursor, int32_t size)
{
	asm_load(code, 8, VALUE_REGISTER, cursor);
	if (size <= MOST_BYTES_BACK) {
		asm_add_number(code, VALUE_REGISTER, VALUE_REGISTER, size);
		asm_store(code, 8, VALUE_REGISTER, cursor);
		return -size;
	}
	asm_set(code, TARGET_REGISTER, size);
	asm_operate(code, ADD, TARGET_REGISTER, TARGET_REGISTER, VALUE_REGISTER);
	asm_store(code, 8, TARGET_REGISTER, cursor);
	return 0;
}

static struct place word_at(int32_t record, int word)
{
	return (struct place){ VALUE_REGISTER, record + word * (int32_t)sizeof(uint64_t) };
}

static void emit_lanes(const struct probe *at, const struct scalable_record *layout, int32_t record)
{
	struct code *code = at->code;
	struct risc_access access = access_of(at->instruction);
	asm_count_lanes(code, ADDRESS_REGISTER, access.lanes);
	asm_store(code, 8, ADDRESS_REGISTER, word_at(record, LANE_COUNT_WORD));
	if (layout->size_word) {
		asm_set(code, ADDRESS_REGISTER, access.size);
		asm_scale_by_lane(code, ADDRESS_REGISTER, TARGET_REGISTER, access.lanes);
		asm_store(code, 8, ADDRESS_REGISTER, word_at(record, layout->size_word));
	}
	if (layout->stride_word) {
		struct address_form stride = { .base = access.index, .index = NO_REGISTER };
		asm_store(code, 8, emit_address(code, ADDRESS_REGISTER, &stride),
			  word_at(record, layout->stride_word));
	}
	if (layout->mask_word) {
		asm_add_number(code, ADDRESS_REGISTER, VALUE_REGISTER,
			       word_at(record, layout->mask_word).offset);
		asm_store_mask(code, access.lanes);
	}
	if (layout->index_word) {
		asm_add_number(code, ADDRESS_REGISTER, VALUE_REGISTER,
			       word_at(record, layout->index_word).offset);
		asm_store_indices(code, &access);
	}
}

//	again:	jump to the cold code if the cursor has its bit, which calls back and jumps to again
//		load VALUE, [cursor]
//		add VALUE, size
//		store VALUE, [cursor]
//		store the tag and each value before VALUE
void arch_emit_access_record(const struct probe *at, uint32_t offset, uint32_t tag,
			     const struct access_plan *plan, tool_callback *when_full)
{
	_Static_assert(ACCESS_LOG_FULL == 0x8000, "it is the top bit of two bytes");
	struct code *code = at->code;
	struct place cursor = emit_thread_place(code, offset);
	if (when_full) {
		uint32_t again = code_offset(code);
		asm_load(code, 2, VALUE_REGISTER, cursor);
		asm_shift_right(code, VALUE_REGISTER, 15);
		emit_fixed_jump(code, asm_test(code, IS_NOT_EQUAL, VALUE_REGISTER, ZERO_REGISTER),
				code_offset(&cold));
		tool_emit_callback(&(struct probe){ &cold, at->block }, when_full);
		emit_thread_place(&cold, offset);
		asm_jump(&cold, again);
	}
	int32_t left_out = tag ? 0 : sizeof(uint64_t);
	int32_t size = plan->word_count * (int32_t)sizeof(uint64_t) - left_out;
	int32_t record = emit_reservation(code, cursor, size) - left_out;
	if (tag) {
		asm_set(code, ADDRESS_REGISTER, tag);
		asm_store(code, 4, ADDRESS_REGISTER, word_at(record, 0));
	}
	for (int i = 0; i < plan->value_count; i++)
		asm_store(code, 8, emit_address(code, ADDRESS_REGISTER, &plan->values[i]),
			  word_at(record, i + 1));
	if (plan->access_count && plan->accesses[0].kind == SCALABLE_ACCESS)
		emit_lanes(at, &plan->lanes.scalable, record);
}

bool arch_repeats_backwards(const struct thread *thread)
{
	(void)thread;
	return false;
}
