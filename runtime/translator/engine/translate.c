#include "translator/engine/translate.h"

#include "translator/engine/arch.h"
#include "translator/engine/body.h"
#include "translator/engine/detach.h"
#include "translator/engine/inlining.h"
#include "translator/engine/links.h"
#include "translator/engine/tool.h"

// What follows a branch is translated along with it. It lies in line then, and most of it would
// have to be fetched from the translator a moment later.
enum { MAX_BLOCKS_IN_LINE = 4 };

// A probe could triple the stores of a short loop, so it is unrolled, with one for several rounds.
// Returns the last of those, which is yet to be written.
static uint32_t emit_early_rounds(uint32_t block, const struct basic_block *decoded)
{
	enum { ROUNDS = 4 };
	for (int round = 1; round < ROUNDS; round++) {
		blocks[block].later_rounds = ROUNDS - round;
		emit_early_round(block, decoded);
		block = basic_block_add(decoded, 0);
		blocks[block].earlier_rounds = round;
		blocks[block].follows_previous = true;
	}
	return block;
}

static void emit_run_of_blocks(uint32_t block, struct basic_block *decoded)
{
	for (int count = 1;; count++) {
		if (tools.allow_batching && is_short_loop(decoded))
			block = emit_early_rounds(block, decoded);
		enum fall_through next = tools.allow_inlining ? emit_body_or_inline(block, decoded)
							      : emit_body(block, decoded);
		if (next == NO_FALL_THROUGH)
			return;
		uint64_t address = instruction_end(last_instruction(decoded));
		if (count == MAX_BLOCKS_IN_LINE || decoded->is_volatile ||
		    last_instruction(decoded)->shape.kind == INVALID_OPCODE || block_at(address) ||
		    basic_block_decode(address, decoded) != DECODED) {
			emit_link(&hot, ALWAYS, address, 0);
			return;
		}
		cache_check_room();
		block = basic_block_add(decoded, 0);
		blocks[block].follows_previous = true;
	}
}

uint32_t translate_after(uint64_t address, way_in *emit_way_in, void *context)
{
	static struct basic_block decoded;
	if (blocks_are_used_up() || cache_is_used_up() || edges_are_used_up() ||
	    links_are_used_up())
		detach_process("it runs more code than the translator has room for");
	if (is_detaching)
		return 0;
	uint32_t block = block_at(address);
	decoded.range = (struct code_range){ 0 };
	if (!block && basic_block_decode(address, &decoded) != DECODED)
		return 0;
	bool is_new = !block;
	cache_check_room();
	if (is_new)
		block = basic_block_add(&decoded, 0);
	uint32_t link = emit_way_in ? emit_way_in(block, context) : 0;
	if (is_new)
		emit_run_of_blocks(block, &decoded);
	if (link)
		link_connect(link, block);
	return block;
}

uint32_t translate(uint64_t address)
{
	return translate_after(address, NULL, NULL);
}

uint32_t find_block(struct thread *thread, uint64_t address)
{
	struct recent_block *recent =
		&thread->recent_blocks[(address ^ address >> 9) % RECENT_BLOCKS];
	if (recent->tag != (uint32_t)address || blocks[recent->id].address != address ||
	    !blocks[recent->id].is_valid) {
		translator_lock();
		*recent = (struct recent_block){ translate(address), address };
		translator_unlock();
	}
	return recent->id;
}

void translate_into_image(uint32_t slot)
{
	struct wire_image *image = shared_map_image(slot);
	blocks_use_image(image);
	edges_use_image(image);
}
