#include "translator/engine/translate.h"

#include "translator/engine/arch.h"
#include "translator/engine/body.h"
#include "translator/engine/detach.h"
#include "translator/engine/inlining.h"
#include "translator/engine/tool.h"

// What follows a branch or a call is translated along with it. It lies in line then, and most of
// it would have to be fetched from the translator a moment later.
enum { MAX_BLOCKS_IN_LINE = 12 };

// Writes the entry stub, which leads up to the body. Returns the check to open, if it is for a
// table.
static uint32_t emit_entry_stub(uint32_t block, enum entry_kind kind)
{
	if (kind == DIRECT)
		return 0;
	uint32_t check = 0;
	if (kind == DIRECT_ENTRY) {
		blocks[block].entry_stub = code_offset(&hot);
		arch_emit_spill(&hot);
	} else {
		check = emit_table_check(kind, block);
	}
	if (enters_function(kind, block)) {
		struct probe at = probe_in(&hot, block, NULL);
		at.flags_are_dead = blocks[block].ignores_flags;
		CALL_HOOKS(entry, &at, kind == FROM_RETURN ? ARRIVED_BY_RETURN : ARRIVED_BY_BRANCH);
		arch_emit_finish_event(&at, EXIT_ENTERED);
	}
	arch_emit_unspill(&hot);
	return check;
}

static void add_entry_stub(uint32_t block, enum entry_kind kind)
{
	if (kind == DIRECT ||
	    (kind == DIRECT_ENTRY ? blocks[block].entry_stub : table_leads_to(kind, block)))
		return;
	cache_check_room();
	uint32_t check = emit_entry_stub(block, kind);
	arch_emit_jump(&hot, ALWAYS, blocks[block].body);
	if (check)
		table_open(kind, check);
}

// A probe could triple the stores of a short loop, so it is unrolled, with one for several rounds.
// Returns the last of those, which is yet to be written.
static uint32_t emit_early_rounds(uint32_t block, const struct basic_block *decoded)
{
	enum { ROUNDS = 4 };
	for (int round = 1; round < ROUNDS; round++) {
		emit_early_round(block, decoded);
		block = basic_block_add(decoded, 0);
		blocks[block].earlier_rounds = round;
		blocks[block].follows_previous = true;
	}
	return block;
}

uint32_t translate(uint64_t address, enum entry_kind kind)
{
	static struct basic_block decoded;
	if (blocks_are_used_up() || cache_is_used_up())
		detach_process("it runs more code than the translator has room for");
	if (is_detaching)
		return 0;
	uint32_t first = block_at(address);
	if (first) {
		add_entry_stub(first, kind);
		return first;
	}
	decoded.range = (struct code_range){ 0 };
	if (basic_block_decode(address, &decoded) != DECODED)
		return 0;

	// Other threads must not get in before all of it is written.
	uint32_t checks[MAX_BLOCKS_IN_LINE];
	enum entry_kind kinds[MAX_BLOCKS_IN_LINE];
	int count = 0;
	for (enum fall_through next = NO_FALL_THROUGH;;
	     kind = next == FALLS_THROUGH ? DIRECT : FROM_RETURN) {
		cache_check_room();
		uint32_t block = basic_block_add(&decoded, 0);
		first = first ? first : block;
		blocks[block].follows_previous = next == FALLS_THROUGH;
		kinds[count] = kind;
		checks[count++] = emit_entry_stub(block, kind);
		if (tools.allow_batching && is_short_loop(&decoded))
			block = emit_early_rounds(block, &decoded);
		next = tools.allow_inlining ? emit_body_or_inline(block, &decoded)
					    : emit_body(block, &decoded);
		address = instruction_end(last_instruction(&decoded));
		if (next != NO_FALL_THROUGH && count < MAX_BLOCKS_IN_LINE && !decoded.is_volatile &&
		    last_instruction(&decoded)->shape.kind != INVALID_OPCODE &&
		    !block_at(address) && basic_block_decode(address, &decoded) == DECODED)
			continue;
		if (next == FALLS_THROUGH)
			emit_link(&hot, ALWAYS, address, false);
		break;
	}
	for (int i = 0; i < count; i++)
		if (checks[i])
			table_open(kinds[i], checks[i]);
	return first;
}
