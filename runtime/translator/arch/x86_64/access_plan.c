// Follows the registers through a block, to say which of them a record of the access log needs.
#include "translator/arch/x86_64/accesses.h"
#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/emit.h"
#include "translator/engine/access_log.h"
#include "wire/masks.h"

// A register's value: what `origin` held at the segment's start, plus `offset`.
enum { UNKNOWN = NO_REGISTER + 1 };
struct known {
	int64_t offset;
	uint8_t origin; // NO_REGISTER for a constant
};

struct planner {
	struct access_plan *plan;
	struct known registers[NO_REGISTER + 1];
	const struct instruction *instruction;
	bool is_first;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint8_t word_for(struct access_plan *plan, struct address_form value)
{
	if (value.base == NO_REGISTER && value.index == NO_REGISTER && !value.is_narrow)
		return 0;
	int i = 0;
	while (i < plan->value_count &&
	       (value.is_narrow || plan->values[i].is_narrow ||
		plan->values[i].base != value.base || plan->values[i].index != value.index ||
		plan->values[i].scale != value.scale))
		i++;
	plan->values[i] = value;
	plan->value_count = MAX(plan->value_count, i + 1);
	return i + 1;
}

static bool plan_address(struct planner *planner, struct address_form form,
			 struct planned_access *access)
{
	if (form.is_narrow) {
		access->word = planner->is_first ? word_for(planner->plan, form) : 0;
		return planner->is_first;
	}
	struct known base = planner->registers[form.base], index = planner->registers[form.index];
	if (base.origin == UNKNOWN || index.origin == UNKNOWN || index.origin == RSP)
		return false;
	access->displacement =
		(uint64_t)form.displacement + base.offset + (uint64_t)index.offset * form.scale;
	access->word =
		word_for(planner->plan,
			 (struct address_form){ 0, base.origin, index.origin,
						index.origin == NO_REGISTER ? 0 : form.scale });
	return true;
}

static enum access_kind plan_lanes(struct planner *planner, const ZydisDecodedOperand *operand)
{
	const ZydisDecodedInstruction *decoded = &planner->decoded;
	bool is_gathered = operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
	if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY || decoded->avx.broadcast.mode ||
	    !mask_spares_memory(decoded, planner->operands))
		return PLAIN_ACCESS;
	union mask_handle found = { .mask = mask_of(decoded, planner->operands) };
	uint8_t count = found.mask.lanes;
	if (!count || (!is_gathered && operand->size / 8 < count))
		return PLAIN_ACCESS;
	if (planner->is_first) {
		planner->plan->mask = found.handle;
		planner->plan->lanes = (struct lanes){
			count,
			operand->size / 8 / (is_gathered ? 1 : count),
			decoded->opcode & 1 ? sizeof(int64_t) : sizeof(int32_t),
			operand->mem.scale,
			.are_one_access = !is_gathered && !found.mask.lane_bits,
			.are_packed = decoded->meta.category == ZYDIS_CATEGORY_COMPRESS ||
				      decoded->meta.category == ZYDIS_CATEGORY_EXPAND,
		};
		planner->plan->index_vector = (operand->mem.index - ZYDIS_REGISTER_XMM0) % 32;
	}
	return is_gathered ? GATHERED_ACCESS : MASKED_ACCESS;
}

static bool bypasses_caches(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_MOVNTI:
	case ZYDIS_MNEMONIC_MOVNTQ:
	case ZYDIS_MNEMONIC_MOVNTDQ:
	case ZYDIS_MNEMONIC_MOVNTPS:
	case ZYDIS_MNEMONIC_MOVNTPD:
	case ZYDIS_MNEMONIC_VMOVNTDQ:
	case ZYDIS_MNEMONIC_VMOVNTPS:
	case ZYDIS_MNEMONIC_VMOVNTPD:
		return true;
	default:
		return false;
	}
}

// Returns false if the instruction must start another segment.
static bool plan_operand(struct planner *planner, const ZydisDecodedOperand *operand)
{
	struct access_plan *plan = planner->plan;
	struct memory_access seen =
		describe_access(planner->instruction, &planner->decoded, operand);
	struct planned_access access = {
		.size = MAX(seen.size, 1),
		.instruction = plan->end,
		.kind = planner->instruction->shape.kind == REPEATED ? REPEATED_ACCESS
			: operand->mem.segment == ZYDIS_REGISTER_FS  ? THREAD_ACCESS
								     : plan_lanes(planner, operand),
		.writes = seen.writes,
		.bypasses_caches = bypasses_caches(planner->decoded.mnemonic),
	};
	if ((access.kind >= REPEATED_ACCESS && !planner->is_first) ||
	    plan->access_count == COUNT_OF(plan->accesses) ||
	    plan->value_count == MAX_LOGGED_VALUES || !plan_address(planner, seen.form, &access))
		return false;
	plan->accesses[plan->access_count++] = access;
	return true;
}

static bool plan_operands(struct planner *planner)
{
	const ZydisDecodedInstruction *decoded = &planner->decoded;
	if (!accesses_memory(decoded))
		return true;
	for (int writes = 0; writes < 2; writes++)
		for (const ZydisDecodedOperand *operand = planner->operands;
		     operand < planner->operands + decoded->operand_count; operand++)
			if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			    operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
			    !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == !writes &&
			    !plan_operand(planner, operand))
				return false;
	return true;
}

static struct known plus(struct known value, int64_t amount)
{
	return (struct known){ (uint64_t)value.offset + amount, value.origin };
}

// What the instruction leaves in the register of this operand.
static struct known result_in(const struct planner *planner, const ZydisDecodedOperand *operand)
{
	const struct known unknown = { .origin = UNKNOWN }, *registers = planner->registers;
	struct known before = registers[general_register(operand->reg.value)];
	const ZydisDecodedOperand *source = &planner->operands[1];
	bool is_number = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	if (operand->size != 64 || planner->decoded.operand_width != 64)
		return unknown;
	switch (planner->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		return plus(before, -8);
	case ZYDIS_MNEMONIC_POP:
		return is_hidden ? plus(before, 8) : unknown;
	case ZYDIS_MNEMONIC_INC:
		return plus(before, 1);
	case ZYDIS_MNEMONIC_DEC:
		return plus(before, -1);
	case ZYDIS_MNEMONIC_ADD:
		return is_number ? plus(before, source->imm.value.s) : unknown;
	case ZYDIS_MNEMONIC_SUB:
		return is_number ? plus(before, -source->imm.value.s) : unknown;
	case ZYDIS_MNEMONIC_MOV:
		return source->type == ZYDIS_OPERAND_TYPE_REGISTER &&
				       general_register(source->reg.value) != NO_REGISTER
			       ? registers[general_register(source->reg.value)]
			       : unknown;
	case ZYDIS_MNEMONIC_LEA: {
		struct address_form form =
			describe_access(planner->instruction, &planner->decoded, source).form;
		return form.index == NO_REGISTER && !form.is_narrow
			       ? plus(registers[form.base], form.displacement)
			       : unknown;
	}
	default:
		return unknown;
	}
}

static void follow_registers(struct planner *planner)
{
	for (const ZydisDecodedOperand *operand = planner->operands;
	     operand < planner->operands + planner->decoded.operand_count; operand++)
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
		    general_register(operand->reg.value) != NO_REGISTER)
			planner->registers[general_register(operand->reg.value)] =
				result_in(planner, operand);
}

// The record is written through two more registers.
static bool leaves_enough_registers(const struct access_plan *plan)
{
	enum { MOST_REGISTERS = 10 };
	int count = 0;
	for (uint32_t rest = registers_in(plan->values, plan->value_count); rest; rest &= rest - 1)
		count++;
	return count <= MOST_REGISTERS;
}

void arch_plan_accesses(const struct basic_block *decoded, int first, struct access_plan *plan)
{
	static struct planner planner;
	planner.plan = plan;
	plan->access_count = plan->value_count = 0;
	for (int reg = 0; reg <= NO_REGISTER; reg++)
		planner.registers[reg] = (struct known){ 0, is_stolen_now(reg) ? UNKNOWN : reg };
	enum access_kind kind = PLAIN_ACCESS;
	for (plan->end = first; plan->end < decoded->length && kind < REPEATED_ACCESS;
	     plan->end++) {
		int access_count = plan->access_count, value_count = plan->value_count;
		planner.instruction = &decoded->instructions[plan->end];
		planner.is_first = plan->end == first;
		if (!ZYAN_SUCCESS(zydis_decode(planner.instruction->bytes,
					       planner.instruction->shape.size, &planner.decoded,
					       planner.operands)))
			continue;
		if (!plan_operands(&planner) || !leaves_enough_registers(plan)) {
			plan->access_count = access_count;
			plan->value_count = value_count;
			plan->end += planner.is_first;
			break;
		}
		follow_registers(&planner);
		kind = plan->access_count ? plan->accesses[0].kind : PLAIN_ACCESS;
	}
	plan->word_count = kind == GATHERED_ACCESS ? FIRST_INDEX_WORD + 64 / sizeof(uint64_t)
			   : kind == MASKED_ACCESS ? MASK_WORD + 1
						   : 1 + (size_t)plan->value_count;
	plan->mask = kind >= MASKED_ACCESS ? plan->mask : 0;
}
