// The addresses and lanes of single instructions.
#include "translator/arch/risc/accesses.h"

#include "wire/loop_counts.h"

struct address_form address_form_of(const struct instruction *instruction,
				    const struct risc_access *access)
{
	return (struct address_form){
		access->offset + (access->is_relative ? (int64_t)instruction->address : 0),
		access->base,
		access->spread >= STRIDED_ACCESS ? NO_REGISTER : access->index,
		.shift = access->shift,
		.extension = access->extension,
		.cleared_bits = access->is_aligned_down ? __builtin_ctz(access->size) : 0,
	};
}

uint8_t emit_address(struct code *code, uint8_t to, const struct address_form *form)
{
	uint8_t base = form->base == NO_REGISTER ? to : emit_read_register(code, form->base, to);
	if (form->base == NO_REGISTER)
		asm_set(code, to, 0);
	if (form->index != NO_REGISTER) {
		asm_add_index(code, to, base,
			      emit_read_register(code, form->index, TARGET_REGISTER), form);
		return to;
	}
	if (!form->cleared_bits)
		return base == STACK_POINTER ? asm_stack_pointer(code, to) : base;
	asm_add_number(code, to, base, 0);
	asm_shift_right(code, to, form->cleared_bits);
	asm_keep_bits(code, to, 64 - form->cleared_bits, form->cleared_bits);
	return to;
}

int arch_memory_accesses(const struct instruction *instruction,
			 struct memory_access accesses[MAX_MEMORY_ACCESSES])
{
	struct risc_access access = access_of(instruction);
	accesses[0] = (struct memory_access){ access.size, access.reads, access.writes,
					      access.spread == WHOLE_ACCESS,
					      address_form_of(instruction, &access) };
	return access.spread >= WHOLE_ACCESS;
}

void arch_emit_save_address(const struct probe *at, const struct memory_access *access,
			    uint32_t offset)
{
	uint8_t address = emit_address(at->code, VALUE_REGISTER, &access->form);
	asm_set(at->code, TARGET_REGISTER, access->form.displacement);
	asm_operate(at->code, ADD, VALUE_REGISTER, address, TARGET_REGISTER);
	asm_store(at->code, 8, VALUE_REGISTER, emit_thread_place(at->code, offset));
}

union lanes_handle {
	struct scalable_lanes lanes;
	uint32_t handle;
};

uint32_t arch_find_mask(const struct instruction *instruction)
{
	union lanes_handle found = { lanes_of(instruction) };
	return found.lanes.source == NO_LANES ? 0 : found.handle;
}

//	all |= 1 << LANE_WIDTHS_SHIFT << the lanes' width
//	all += the lanes
//	idle += the lanes - those that are on
void arch_emit_add_idle_lanes(const struct probe *at, uint32_t handle, uint32_t offset)
{
	struct code *code = at->code;
	struct scalable_lanes lanes = (union lanes_handle){ .handle = handle }.lanes;
	struct place idle = emit_thread_place(code, offset);
	struct place all = { idle.base, idle.offset + (int32_t)offsetof(struct wire_lanes, all) };
	asm_set(code, TARGET_REGISTER, 1);
	asm_scale_by_lane(code, TARGET_REGISTER, VALUE_REGISTER, lanes);
	asm_keep_bits(code, TARGET_REGISTER, 64 - LANE_WIDTHS_SHIFT, LANE_WIDTHS_SHIFT);
	asm_load(code, 8, VALUE_REGISTER, all);
	asm_operate(code, OR, VALUE_REGISTER, VALUE_REGISTER, TARGET_REGISTER);
	asm_count_lanes(code, TARGET_REGISTER, lanes);
	asm_operate(code, ADD, VALUE_REGISTER, VALUE_REGISTER, TARGET_REGISTER);
	asm_store(code, 8, VALUE_REGISTER, all);
	if (!lanes.is_masked)
		return;
	asm_count_lanes_on(code, VALUE_REGISTER, lanes);
	asm_operate(code, SUBTRACT, TARGET_REGISTER, TARGET_REGISTER, VALUE_REGISTER);
	asm_load(code, 8, VALUE_REGISTER, idle);
	asm_operate(code, ADD, VALUE_REGISTER, VALUE_REGISTER, TARGET_REGISTER);
	asm_store(code, 8, VALUE_REGISTER, idle);
}
