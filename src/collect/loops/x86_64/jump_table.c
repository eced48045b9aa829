#include "collect/loops/executed_code.h"
#include "collect/loops/x86_64/decoded.h"

// These distances count instructions before the jump. The table's address may be set far away,
// outside a long loop.
enum { MAX_DISTANCE_TO_LOAD = 12, MAX_DISTANCE_TO_ADDRESS = 4096 };

// The part that an instruction may play in a jump through a table.
struct table_use {
	enum {
		TABLE_UNUSED,
		TABLE_START,	    // puts `address` into `holder`
		TABLE_OF_OFFSETS,   // loads from the table in `holder`
		TABLE_OF_ADDRESSES, // loads from the table at `address`
	} kind;
	ZydisRegister holder;
	uint64_t address;
};

static struct table_use table_use_of(const struct executed *at)
{
	struct decoded decoded;
	if (!x86_64_decode(at->bytes, at->work.size, &decoded) ||
	    !decoded.instruction.operand_count_visible)
		return (struct table_use){ TABLE_UNUSED };
	ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
	const ZydisDecodedOperand *source =
		&decoded.operands[decoded.instruction.operand_count_visible - 1];
	if (source->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return (struct table_use){ TABLE_UNUSED };
	if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_RIP)
		return (struct table_use){ TABLE_START, decoded.operands[0].reg.value,
					   at->address + at->work.size + source->mem.disp.value };
	if (mnemonic == ZYDIS_MNEMONIC_MOVSXD && source->mem.scale == 4)
		return (struct table_use){ TABLE_OF_OFFSETS, source->mem.base };
	if (at->work.loaded == 8 && source->mem.scale == 8 && !source->mem.base)
		return (struct table_use){ TABLE_OF_ADDRESSES, .address = source->mem.disp.value };
	// GCC emits this form without optimisation.
	if (mnemonic == ZYDIS_MNEMONIC_MOV && at->work.loaded == 4 && source->mem.scale == 1)
		return (struct table_use){ TABLE_OF_OFFSETS, source->mem.index };
	return (struct table_use){ TABLE_UNUSED };
}

struct jump_table x86_64_jump_table(const struct isa *isa, const struct executed *first,
				    const struct executed *jump)
{
	(void)isa;
	const struct executed *at = jump;
	struct table_use load;
	while ((load = table_use_of(at)).kind < TABLE_OF_OFFSETS)
		if (at == first || jump - --at > MAX_DISTANCE_TO_LOAD || at->work.flow != FLOW_NEXT)
			return (struct jump_table){ 0 };
	if (load.kind == TABLE_OF_ADDRESSES)
		return (struct jump_table){ load.address, .entry_size = 8 };
	while (at > first && jump - --at <= MAX_DISTANCE_TO_ADDRESS) {
		struct table_use use = table_use_of(at);
		if (use.kind == TABLE_START && use.holder == load.holder)
			return (struct jump_table){ use.address, use.address, .entry_size = 4,
						    .is_signed = true };
	}
	return (struct jump_table){ 0 };
}
