#include "translator/translate.h"

#include "translator/body.h"
#include "translator/counting.h"
#include "translator/detach.h"
#include "translator/leaves.h"

// What follows a branch or a call is translated along with it. It lies in line then, and most of
// it would have to be fetched from the translator a moment later.
enum { MAX_BLOCKS_IN_LINE = 12 };

// Writes what leads up to the body. Returns the check to open, if it is for a table.
static uint32_t emit_entrance(uint32_t block, enum entrance entrance)
{
	if (entrance == DIRECT)
		return 0;
	uint32_t check = 0;
	if (entrance == DIRECT_LOGGED) {
		blocks[block].logged_entrance = code_offset(&hot);
		emit_spill(&hot);
	} else {
		check = emit_table_check(entrance, block);
	}
	if (entrance_is_logged(entrance, block)) {
		if (entrance == FROM_RETURN)
			emit_thread_store32(&hot, IN_THREAD(site), RETURN_TO_FUNCTION_SITE);
		emit_entry_event(block);
	}
	emit_unspill(&hot);
	return check;
}

static void add_entrance(uint32_t block, enum entrance entrance)
{
	if (entrance == DIRECT || (entrance == DIRECT_LOGGED ? blocks[block].logged_entrance
							     : table_leads_to(entrance, block)))
		return;
	cache_check_room();
	uint32_t check = emit_entrance(block, entrance);
	emit_jump(&hot, ALWAYS, blocks[block].body);
	if (check)
		table_open(entrance, check);
}

// Counters would triple the stores of a short loop, so it is counted once for several rounds.
// Returns the last of those, which is yet to be written.
static uint32_t emit_early_rounds(uint32_t block, const struct source *source)
{
	enum { ROUNDS = 4 };
	_Static_assert(ROUNDS * WIRE_MAX_BLOCK_LENGTH <= INT8_MAX, "one addition counts them");
	for (int round = 1; round < ROUNDS; round++) {
		emit_early_round(block, source);
		block = source_register(source, 0);
		blocks[block].earlier_rounds = round;
		blocks[block].follows_previous = true;
	}
	return block;
}

uint32_t translate(uint64_t address, enum entrance entrance)
{
	static struct source source;
	if (blocks_are_used_up() || cache_is_used_up())
		detach_process("it runs more code than the translator has room for");
	if (is_detaching)
		return 0;
	uint32_t first = block_at(address);
	if (first) {
		add_entrance(first, entrance);
		return first;
	}
	source.range = (struct code_range){ 0 };
	if (source_read(address, &source) != DECODED)
		return 0;

	// Other threads must not get in before all of it is written.
	uint32_t checks[MAX_BLOCKS_IN_LINE];
	enum entrance entrances[MAX_BLOCKS_IN_LINE];
	int count = 0;
	for (enum sequel sequel = NO_SEQUEL;; entrance = sequel == RUNS_ON ? DIRECT : FROM_RETURN) {
		cache_check_room();
		uint32_t block = source_register(&source, 0);
		first = first ? first : block;
		blocks[block].follows_previous = sequel == RUNS_ON;
		entrances[count] = entrance;
		checks[count++] = emit_entrance(block, entrance);
		if (is_short_loop(&source))
			block = emit_early_rounds(block, &source);
		sequel = shared->copies_leaves ? emit_body_with_leaf(block, &source)
					       : emit_body(block, &source);
		address = instruction_end(source_last(&source));
		if (sequel != NO_SEQUEL && count < MAX_BLOCKS_IN_LINE && !source.is_volatile &&
		    source_last(&source)->shape.kind != INVALID_OPCODE && !block_at(address) &&
		    source_read(address, &source) == DECODED)
			continue;
		if (sequel == RUNS_ON)
			emit_link(&hot, ALWAYS, address, 0);
		break;
	}
	for (int i = 0; i < count; i++)
		if (checks[i])
			table_open(entrances[i], checks[i]);
	return first;
}
