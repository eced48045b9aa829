#include "collect/loops/risc/description.h"

#include <string.h>

static bool has_fixed_bits(const char *bits, uint32_t word)
{
	for (; *bits; bits++) {
		if ((*bits == '0' || *bits == '1') && (uint32_t)(*bits - '0') != word >> 31)
			return false;
		word <<= *bits != ' ';
	}
	return true;
}

const struct form *form_find(const struct form *table, uint32_t word)
{
	while (table->bits && !has_fixed_bits(table->bits, word))
		table++;
	return table->bits ? table : NULL;
}

int form_field(const struct form *form, uint32_t word, char letter)
{
	int field = 0;
	for (const char *at = form->bits; *at; at++) {
		if (*at == letter)
			field = field << 1 | (int)(word >> 31);
		word <<= *at != ' ';
	}
	return strchr(form->bits, letter) ? field : -1;
}

static struct step *new_step(struct description *out, enum step_result result, uint8_t cycles)
{
	struct step *step = &out->flow.steps[out->flow.count++];
	*step = (struct step){ result, cycles, .operation = out->word };
	return step;
}

struct step *describe_step(struct description *out, enum step_result result, uint8_t cycles,
			   uint8_t destination)
{
	struct step *step = new_step(out, result, cycles);
	step_add(step, register_operand(destination, false, true));
	return step;
}

struct step *describe_sum(struct description *out, uint8_t destination, uint8_t base, uint8_t index,
			  int shift, int64_t number)
{
	bool is_copy = index == NO_REGISTER && !number;
	struct step *step = describe_step(out, RESULT_COPY, !is_copy, destination);
	if (base == NO_REGISTER && index == NO_REGISTER)
		step_add(step, number_operand(number));
	else
		step_add(step,
			 (struct operand){ is_copy ? OPERAND_REGISTER : OPERAND_ADDRESS, base,
					   index, 1 << shift, .is_read = true, .number = number });
	return step;
}

void describe_address(struct description *out, uint8_t destination, uint64_t address)
{
	describe_sum(out, destination, NO_REGISTER, NO_REGISTER, 0, (int64_t)address)
		->operands[1]
		.kind = OPERAND_ADDRESS;
}

static void use_lanes(struct description *out)
{
	struct instruction_work *work = &out->work;
	work->is_scalable = out->lanes.source != NO_LANES;
	work->vectors.mask_lanes = work->operation_lanes = work->memory_lanes = work->is_scalable;
	work->vectors.mask = out->lanes.is_masked ? 1 + out->lanes.mask : 0;
}

void describe_source(struct description *out, struct step *step, int vector)
{
	step_read(step, out->first_vector + vector);
	out->work.vectors.read |= 1U << vector;
	out->work.vectors.read_if_on |= out->lanes.source ? 1U << vector : 0;
}

static void add_vector(struct description *out, struct step *step, char letter, int vector)
{
	struct vector_use *use = &out->work.vectors;
	uint32_t bit = 1U << vector;
	bool is_written = strchr("dxk", letter);
	if (!is_written && letter != 'o') {
		describe_source(out, step, vector);
		return;
	}
	step_add(step, register_operand(out->first_vector + vector, letter != 'd', is_written));
	use->written |= is_written ? bit : 0;
	use->read |= letter != 'd' ? bit : 0;
	use->read_if_on |= letter == 'x' && out->lanes.source ? bit : 0;
	use->read_if_off |= letter != 'd' && out->lanes.source ? bit : 0;
}

struct step *describe_form(struct description *out, const struct form *form)
{
	static const uint8_t cycles[] = {
		[MOVES] = 0,
		[SHUFFLES] = 1,
		[XORS] = 1,
		[CONVERTS] = FLOAT_CYCLES,
		[ADDS] = 1,
		[MULTIPLIES] = FLOAT_CYCLES,
		[DIVIDES] = DIVISION_CYCLES,
		[COMPUTES] = FLOAT_CYCLES,
		[FUSES] = FUSED_CYCLES,
		[DIVIDES_FLOATS] = DIVISION_CYCLES,
		[TAKES_ROOT] = ROOT_CYCLES,
	};
	struct step *step =
		new_step(out, form->action == XORS ? RESULT_EXCLUSIVE_OR : RESULT_UNKNOWN,
			 cycles[form->action]);
	step->sets_flags = form->traits & SETS_FLAGS;
	step->tests_flags = form->traits & TESTS_FLAGS;
	step->is_serial = form->traits & SERIAL;
	for (const char *letter = "DXPdxkfNMASnmaoghi"; *letter; letter++) {
		int number = form_field(form, out->word, *letter);
		if (number < 0)
			continue;
		if (strchr("dxknmao", *letter)) {
			add_vector(out, step, *letter, number);
			continue;
		}
		if (strchr("fghi", *letter))
			number += FIRST_FLOAT;
		else if (number == out->zero && !strchr("PS", *letter))
			number = NO_REGISTER;
		step_add(step, register_operand(number, !strchr("DPf", *letter),
						strchr("DXPf", *letter)));
	}
	use_lanes(out);
	out->work.vectors.lanes = (form->traits & BY_LANE) != 0;
	// A reduction adds to the first lane, whichever are on.
	if (form->traits & SERIAL)
		out->work.vectors.read_whole = out->work.vectors.written;
	return step;
}

void describe_operations(struct description *out, const struct form *form, int lanes, int width,
			 bool is_vector)
{
	struct instruction_work *work = &out->work;
	work->operations = form->operations * (lanes - ((form->traits & ONE_LANE_FEWER) != 0));
	work->counted_as = is_vector + (form->action < COMPUTES ? LOOP_SCALAR_INTEGER
					: width < 3		? LOOP_SCALAR_SINGLE
								: LOOP_SCALAR_DOUBLE);
	work->is_fused = form->action == FUSES;
	work->is_reduced = form->traits & REDUCES;
}

static uint8_t general(uint8_t number)
{
	return number == RISC_NO_REGISTER ? NO_REGISTER : number;
}

static struct operand memory_operand(const struct description *out,
				     const struct risc_access *access, uint64_t address)
{
	// A chain needs only that different offsets give different addresses.
	enum { ANY_LANES = 16 };
	struct operand memory = { OPERAND_MEMORY,
				  general(access->base),
				  general(access->index),
				  1 << access->shift,
				  .is_signed = access->is_signed,
				  .size = access->size / (access->data_count ?: 1),
				  .number = access->offset };
	if (access->spread == INDEXED_ACCESS)
		memory.index = out->first_vector + access->index;
	memory.scale = access->spread == STRIDED_ACCESS ? 0 : memory.scale;
	memory.number *= access->offset_counts_vectors ? ANY_LANES * access->size : 1;
	memory.number += access->is_relative ? (int64_t)address : 0;
	return memory;
}

static void describe_transfer(struct description *out, const struct risc_access *access, int part,
			      struct operand memory)
{
	uint8_t number = access->data[part];
	uint8_t data = access->data_kind == GENERAL_DATA  ? general(number)
		       : access->data_kind == FLOAT_DATA  ? FIRST_FLOAT + number
		       : access->data_kind == VECTOR_DATA ? out->first_vector + number
							  : NO_REGISTER;
	bool is_atomic = access->reads && access->writes;
	struct step *step =
		new_step(out, is_atomic || access->keeps_rest ? RESULT_UNKNOWN : RESULT_COPY, 0);
	memory.number += (int64_t)part * memory.size;
	memory.is_read = access->reads;
	memory.is_written = access->writes;
	if (access->reads)
		step_add(step, register_operand(data, access->keeps_rest, true));
	step_add(step, memory);
	if (!access->reads || is_atomic)
		step_read(step, is_atomic ? general(access->operand) : data);
	if (access->data_kind != VECTOR_DATA)
		return;
	struct vector_use *use = &out->work.vectors;
	use->written |= access->reads ? 1U << number : 0;
	use->read |= !access->reads || access->keeps_rest ? 1U << number : 0;
	use->read_if_on |= !access->reads && out->lanes.source ? 1U << number : 0;
}

void describe_access(struct description *out, const struct risc_access *access, uint64_t address)
{
	struct instruction_work *work = &out->work;
	if (access->spread == UNKNOWN_ACCESS) {
		describe_unseen(out);
		return;
	}
	work->loaded = access->reads ? access->size : 0;
	work->stored = access->writes ? access->size : 0;
	work->is_gathered = access->spread >= STRIDED_ACCESS;
	work->width = access->is_sized_by_vtype ? SET_WIDTH : OWN_WIDTH;
	use_lanes(out);
	work->vectors.lanes = work->is_scalable && access->writes;
	if (access->spread == INDEXED_ACCESS)
		work->vectors.read = work->vectors.read_whole = 1U << access->index;

	struct operand memory = memory_operand(out, access, address);
	// A pair may overwrite its own base, and must do that last.
	bool is_backwards = access->data_kind == GENERAL_DATA && access->data[0] == access->base;
	for (int i = 0; i < access->data_count; i++)
		describe_transfer(out, access, is_backwards ? access->data_count - 1 - i : i,
				  memory);
	if (access->status != RISC_NO_REGISTER)
		describe_sum(out, access->status, NO_REGISTER, NO_REGISTER, 0, 0);
	if (access->step || access->step_register != RISC_NO_REGISTER)
		describe_sum(out, access->base, access->base, general(access->step_register), 0,
			     access->step);
}
