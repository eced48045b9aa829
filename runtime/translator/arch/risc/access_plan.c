// Follows the registers through a block, to say which of them a record of the access log needs.
#include "translator/arch/risc/accesses.h"

// A register's value: what `origin` held at the segment's start, plus `offset`.
enum { UNKNOWN = NO_REGISTER + 1 };
struct known {
	int64_t offset;
	uint8_t origin; // NO_REGISTER for a constant
};

// Returns -1 if the record is full.
static int word_for(struct access_plan *plan, struct address_form value)
{
	if (value.base == NO_REGISTER && value.index == NO_REGISTER)
		return 0;
	int i = 0;
	while (i < plan->value_count &&
	       (plan->values[i].base != value.base || plan->values[i].index != value.index ||
		plan->values[i].shift != value.shift ||
		plan->values[i].extension != value.extension ||
		plan->values[i].cleared_bits != value.cleared_bits))
		i++;
	if (i == MAX_LOGGED_VALUES)
		return -1;
	plan->values[i] = value;
	plan->value_count = MAX(plan->value_count, i + 1);
	return i + 1;
}

// Returns false if the instruction must start another segment.
static bool plan_access(struct access_plan *plan, const struct known *registers,
			const struct instruction *instruction, const struct risc_access *access)
{
	struct address_form form = address_form_of(instruction, access);
	struct known base = registers[form.base], index = registers[form.index];
	// A constant cannot be taken out of what is extended or aligned.
	if (base.origin == UNKNOWN || index.origin == UNKNOWN || index.origin == STACK_POINTER ||
	    (form.extension != WHOLE_INDEX && index.offset) || (form.cleared_bits && base.offset))
		return false;
	uint64_t displacement =
		(uint64_t)form.displacement + base.offset + ((uint64_t)index.offset << form.shift);
	form.base = base.origin;
	form.index = index.origin;
	if (form.index == NO_REGISTER)
		form.shift = form.extension = 0;
	int word = word_for(plan, form);
	if (word < 0)
		return false;
	plan->accesses[plan->access_count++] =
		(struct planned_access){ (int64_t)displacement, access->size,  plan->end, word,
					 PLAIN_ACCESS,		access->writes };
	return true;
}

static void follow_registers(struct known *registers, const struct instruction *instruction,
			     const struct risc_access *access)
{
	const struct encoding *encoding = &instruction->shape.encoding;
	struct sum sum = { access->base, access->base, access->step };
	bool is_sum = access->step || read_sum(instruction, &sum);
	struct known result = registers[is_sum ? sum.from : NO_REGISTER];
	result.offset = (int64_t)((uint64_t)result.offset + sum.number);
	if (encoding->form == SETS_NUMBER) {
		sum.to = field_register(encoding->word, 0);
		result = (struct known){ (int64_t)encoding->number, NO_REGISTER };
		is_sum = sum.to != ZERO_REGISTER;
	}
	for (uint32_t rest = changed_registers(instruction); rest; rest &= rest - 1)
		registers[__builtin_ctz(rest)].origin = UNKNOWN;
	if (access->step_register != NO_REGISTER)
		registers[access->base].origin = UNKNOWN;
	if (is_sum)
		registers[sum.to] = result;
}

// It is a segment of its own, whose record has what the simulator needs to find each lane.
static void plan_lanes(struct access_plan *plan, const struct risc_access *access)
{
	struct scalable_record *record = &plan->lanes.scalable;
	*record = (struct scalable_record){
		.lane_size = access->size,
		.mask_shift = mask_shift_of(access->lanes),
		.index_width = access->index_width,
		.index_shift = access->shift,
		.has_narrow_indices = access->extension != WHOLE_INDEX,
		.has_signed_indices = access->extension == SIGNED_WORD_INDEX,
		.counts_vectors = access->offset_counts_vectors,
	};
	plan->accesses[0].kind = SCALABLE_ACCESS;
	plan->word_count = LANE_COUNT_WORD + 1;
	record->size_word = access->is_sized_by_vtype ? plan->word_count++ : 0;
	record->stride_word = access->spread == STRIDED_ACCESS ? plan->word_count++ : 0;
	record->mask_word = access->lanes.is_masked ? plan->word_count : 0;
	plan->word_count += access->lanes.is_masked ? mask_word_count() : 0;
	record->index_word = access->spread == INDEXED_ACCESS ? plan->word_count : 0;
	plan->word_count += access->spread == INDEXED_ACCESS ? index_word_count() : 0;
}

static void plan_bulk_access(struct access_plan *plan, uint8_t base, bool writes)
{
	int word = word_for(plan, (struct address_form){ .base = base, .index = NO_REGISTER });
	plan->accesses[plan->access_count++] =
		(struct planned_access){ 0, 1, plan->end, word, BULK_ACCESS, writes };
}

// All three instructions are one segment, so that no record is written between them.
static void plan_bulk(struct access_plan *plan, const struct basic_block *decoded, struct bulk bulk)
{
	_Static_assert(LENGTH_WORD == 1, "it is the first value");
	word_for(plan, (struct address_form){ .base = bulk.length, .index = NO_REGISTER });
	if (bulk.from != NO_REGISTER)
		plan_bulk_access(plan, bulk.from, false);
	plan_bulk_access(plan, bulk.to, true);
	do
		plan->end++;
	while (plan->end < decoded->length &&
	       bulk_of(&decoded->instructions[plan->end]).stage == CONTINUES_BULK);
}

void arch_plan_accesses(const struct basic_block *decoded, int first, struct access_plan *plan)
{
	struct known registers[NO_REGISTER + 1];
	for (int reg = 0; reg <= NO_REGISTER; reg++)
		registers[reg] = (struct known){ 0, reg };
	plan->access_count = plan->value_count = 0;
	for (plan->end = first; plan->end < decoded->length; plan->end++) {
		const struct instruction *instruction = &decoded->instructions[plan->end];
		struct risc_access access = access_of(instruction);
		struct bulk bulk = bulk_of(instruction);
		// A roofline counts an unknown one among its unseen operations.
		bool is_unknown = access.spread == UNKNOWN_ACCESS && bulk.stage == NOT_BULK &&
				  shared->simulation.of_caches;
		if (bulk.stage == STARTS_BULK && plan->end == first)
			plan_bulk(plan, decoded, bulk);
		else if (is_unknown && plan->end == first)
			plan->accesses[plan->access_count++] = (struct planned_access){
				.size = 1, .instruction = plan->end++, .kind = UNSEEN_ACCESS
			};
		if (bulk.stage == STARTS_BULK || is_unknown)
			break;
		bool has_lanes = access.spread > WHOLE_ACCESS;
		if ((has_lanes && plan->end > first) ||
		    (access.spread >= WHOLE_ACCESS &&
		     !plan_access(plan, registers, instruction, &access)))
			break;
		if (has_lanes) {
			plan_lanes(plan, &access);
			plan->end++;
			return;
		}
		follow_registers(registers, instruction, &access);
	}
	plan->word_count = 1 + plan->value_count;
}
