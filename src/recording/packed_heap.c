#include "recording/packed_heap.h"

#include "recording/columns.h"

// An allocation's code is twice its choice, plus 1 if a size follows. The first choices are the
// followers of the last site.
enum { CHOICE_OTHER_SITE = SITE_FOLLOWERS, CHOICE_NEW_SITE, CHOICE_COUNT };

// CODE_FAR_END and CODE_NEAR_RELEASE start ranges. Their lowest bit says whether the distance is
// from the last release, and not from the newest block.
enum {
	CODE_THREAD = 2 * CHOICE_COUNT,
	CODE_TEMPORARY,
	CODE_FAR_END,
	CODE_NEAR_RELEASE = CODE_FAR_END + 2 * HEAP_LOST,
	CODE_SPELLED_OUT = 128,
};

enum { NEAR_DISTANCES = (CODE_SPELLED_OUT - CODE_NEAR_RELEASE) / 2, BATCH_ROWS = 4096 };

// Makes `site` the first follower of the last site, and then the last site itself.
static inline void follow(struct heap_history *history, uint32_t site, size_t choice)
{
	uint32_t *followers = history->sites.items[history->site].followers;
	for (size_t i = 0, carried = site; i <= MIN(choice, (size_t)SITE_FOLLOWERS - 1); i++) {
		uint32_t displaced = followers[i];
		followers[i] = carried;
		carried = displaced;
	}
	history->site = site;
}

static uint32_t add_site(struct heap_history *history, uint32_t stack)
{
	array_extend(&history->sites, 1);
	history->new_stack = stack;
	return array_push(&history->sites, (struct packed_site){ 0 });
}

static void release_history(struct heap_history *history)
{
	free(history->sites.items);
	live_list_release(&history->live);
}

static void write_time(struct heap_packer *packer)
{
	if (packer->timed_rows == packer->row_count)
		return;
	struct buffer *times = &packer->parts[PART_TIMES];
	buffer_add_varint(times, packer->time_ns - packer->history.time_ns);
	buffer_add_varint(times, packer->row_count - packer->timed_rows);
	packer->history.time_ns = packer->time_ns;
	packer->timed_rows = packer->row_count;
}

static inline void begin_row(struct heap_packer *packer, uint64_t time_ns)
{
	if (time_ns != packer->time_ns) {
		write_time(packer);
		packer->time_ns = time_ns;
	}
	packer->row_count++;
}

static inline size_t choice_of(const struct heap_history *history, uint32_t site)
{
	const uint32_t *followers = history->sites.items[history->site].followers;
	size_t choice = 0;
	while (choice < SITE_FOLLOWERS && followers[choice] != site)
		choice++;
	return choice;
}

uint64_t heap_packer_allocate(struct heap_packer *packer, const struct packed_block *block)
{
	enum { STEP = 1024 };
	struct heap_history *history = &packer->history;
	struct buffer *codes = &packer->parts[PART_CODES];
	begin_row(packer, block->time_ns);
	if (block->thread != history->thread) {
		buffer_add_char(codes, CODE_THREAD);
		buffer_add_varint(codes, history->thread = block->thread);
	}
	if (block->stack >= packer->site_of_stack.count)
		array_extend(&packer->site_of_stack, (size_t)block->stack + STEP);
	uint32_t site = packer->site_of_stack.items[block->stack];
	uint64_t stack_step = (uint64_t)block->stack - history->new_stack;
	size_t choice = site ? choice_of(history, site) : CHOICE_NEW_SITE;
	if (!site)
		site = packer->site_of_stack.items[block->stack] = add_site(history, block->stack);
	bool has_size = history->sites.items[site].size != block->size;
	buffer_add_char(codes, (char)(2 * choice + has_size));
	if (choice == CHOICE_NEW_SITE)
		buffer_add_varint(codes, zigzag(stack_step));
	if (choice == CHOICE_OTHER_SITE)
		buffer_add_varint(&packer->parts[PART_SITES],
				  zigzag((uint64_t)site - history->site));
	if (has_size)
		buffer_add_varint(codes, history->sites.items[site].size = block->size);
	follow(history, site, choice);
	if (packer->keeps_addresses) {
		buffer_add_varint(&packer->parts[PART_ADDRESSES],
				  zigzag(block->address - history->address));
		history->address = block->address;
	}
	return live_list_add(&history->live);
}

void heap_packer_end_block(struct heap_packer *packer, uint64_t time_ns, uint64_t slot,
			   enum heap_event event)
{
	struct heap_history *history = &packer->history;
	struct buffer *codes = &packer->parts[PART_CODES];
	begin_row(packer, time_ns);
	uint64_t index = live_list_index(&history->live, slot);
	live_list_remove(&history->live, slot);
	uint64_t later = history->live.count - index;
	if (event == HEAP_TEMPORARY && !later) {
		buffer_add_char(codes, CODE_TEMPORARY);
		return;
	}
	uint64_t step = zigzag(index - history->released_index), distance = MIN(step, later);
	bool is_step = step < later;
	history->released_index = index;
	if (event == HEAP_RELEASED && distance < NEAR_DISTANCES) {
		buffer_add_char(codes, (char)(CODE_NEAR_RELEASE + 2 * distance + is_step));
	} else {
		buffer_add_char(codes, (char)(CODE_FAR_END + 2 * (event - 1) + is_step));
		buffer_add_varint(&packer->parts[PART_BLOCKS], distance);
	}
}

void heap_packer_spell_out(struct heap_packer *packer, uint64_t time_ns,
			   const struct packed_block *block, enum heap_event event)
{
	struct buffer *codes = &packer->parts[PART_CODES];
	begin_row(packer, time_ns);
	buffer_add_char(codes, (char)CODE_SPELLED_OUT);
	uint64_t address = packer->keeps_addresses ? block->address : 0;
	const uint64_t values[] = { block->thread, block->stack, address,
				    block->size,   event,	 time_ns - block->time_ns };
	for (size_t i = 0; i < COUNT_OF(values); i++)
		buffer_add_varint(codes, values[i]);
}

void heap_packer_take(struct heap_packer *packer, struct buffer *payload)
{
	write_time(packer);
	for (struct buffer *part = packer->parts; part < packer->parts + HEAP_PARTS; part++) {
		buffer_add_varint(payload, part->count);
		buffer_add(payload, part->items, part->count);
		part->count = 0;
	}
	packer->row_count = packer->timed_rows = 0;
}

void heap_packer_release(struct heap_packer *packer)
{
	release_history(&packer->history);
	free(packer->site_of_stack.items);
	for (size_t i = 0; i < HEAP_PARTS; i++)
		free(packer->parts[i].items);
}

// One payload, as it is being read.
struct unpacking {
	struct heap_unpacker *unpacker;
	const struct recording *rec;
	struct cursor parts[HEAP_PARTS];
	bool has_addresses;
	size_t row_count; // of the batch
};

static void add_row(struct unpacking *u, const struct packed_block *block, enum heap_event event)
{
	uint64_t time_ns = u->unpacker->history.time_ns;
	const uint64_t values[ALLOCATION_COLUMNS] = {
		time_ns, block->thread,		  block->stack, block->address, block->size,
		event,	 time_ns - block->time_ns
	};
	uint64_t *row = u->unpacker->columns.items + u->row_count++;
#pragma GCC unroll 7
	for (size_t i = 0; i < ALLOCATION_COLUMNS; i++)
		row[i * BATCH_ROWS] = values[i];
}

// 0 if there is no such site.
static uint32_t read_site(struct unpacking *u, size_t choice)
{
	struct heap_history *history = &u->unpacker->history;
	if (choice < SITE_FOLLOWERS)
		return history->site ? history->sites.items[history->site].followers[choice] : 0;
	if (choice == CHOICE_OTHER_SITE) {
		uint64_t site = history->site + unzigzag(cursor_varint(&u->parts[PART_SITES]));
		return site < history->sites.count ? site : 0;
	}
	uint64_t stack = history->new_stack + unzigzag(cursor_varint(&u->parts[PART_CODES]));
	if (stack >= u->rec->stacks.count || history->sites.count > u->rec->stacks.count)
		return 0;
	array_push(&u->unpacker->stack_of_site, stack);
	return add_site(history, stack);
}

// Memory is to follow the number of blocks in use, not that of all.
static void compact_blocks(struct heap_unpacker *unpacker)
{
	struct live_list *live = &unpacker->history.live;
	struct packed_block *blocks = unpacker->blocks.items;
	size_t kept = 0;
	for (size_t slot = 0; slot < live->slot_count; slot++)
		if (live_list_has(live, slot))
			blocks[kept++] = blocks[slot];
	live_list_compact(live);
}

static bool read_allocation(struct unpacking *u, size_t code)
{
	struct heap_unpacker *unpacker = u->unpacker;
	struct heap_history *history = &unpacker->history;
	uint32_t site = read_site(u, code / 2);
	if (!site || heap_list_is_full(history))
		return false;
	if (code % 2)
		history->sites.items[site].size = cursor_varint(&u->parts[PART_CODES]);
	follow(history, site, code / 2);
	if (u->has_addresses)
		history->address += unzigzag(cursor_varint(&u->parts[PART_ADDRESSES]));
	if (history->live.slot_count > 2 * history->live.count + BATCH_ROWS)
		compact_blocks(unpacker);
	uint64_t slot = live_list_add(&history->live);
	array_reserve(&unpacker->blocks, slot + 1);
	unpacker->blocks.items[slot] =
		(struct packed_block){ history->time_ns, u->has_addresses ? history->address : 0,
				       history->sites.items[site].size, history->thread,
				       unpacker->stack_of_site.items[site - 1] };
	add_row(u, &unpacker->blocks.items[slot], HEAP_ALLOCATED);
	return true;
}

static bool read_end(struct unpacking *u, size_t code)
{
	struct heap_history *history = &u->unpacker->history;
	enum heap_event event = HEAP_TEMPORARY;
	uint64_t index = history->live.count - 1;
	if (code != CODE_TEMPORARY) {
		bool is_near = code >= CODE_NEAR_RELEASE;
		event = is_near ? HEAP_RELEASED : (code - CODE_FAR_END) / 2 + 1;
		uint64_t distance = is_near ? (code - CODE_NEAR_RELEASE) / 2
					    : cursor_varint(&u->parts[PART_BLOCKS]);
		index = code % 2 ? history->released_index + unzigzag(distance) : index - distance;
		history->released_index = index;
	}
	if (index >= history->live.count)
		return false;
	uint64_t slot = live_list_slot(&history->live, index);
	live_list_remove(&history->live, slot);
	add_row(u, &u->unpacker->blocks.items[slot], event);
	return true;
}

static bool read_spelled_out(struct unpacking *u)
{
	uint64_t row[ALLOCATION_COLUMNS];
	for (size_t i = ALLOCATION_THREAD; i < ALLOCATION_COLUMNS; i++)
		row[i] = cursor_varint(&u->parts[PART_CODES]);
	if (row[ALLOCATION_THREAD] >= u->rec->threads.count ||
	    row[ALLOCATION_STACK] >= u->rec->stacks.count || row[ALLOCATION_EVENT] > HEAP_LOST)
		return false;
	struct packed_block block = { u->unpacker->history.time_ns - row[ALLOCATION_AGE],
				      row[ALLOCATION_ADDRESS], row[ALLOCATION_SIZE],
				      row[ALLOCATION_THREAD], row[ALLOCATION_STACK] };
	add_row(u, &block, row[ALLOCATION_EVENT]);
	return true;
}

static bool read_row(struct unpacking *u)
{
	struct cursor *codes = &u->parts[PART_CODES];
	size_t code = cursor_u8(codes);
	if (code == CODE_THREAD) {
		uint64_t thread = cursor_varint(codes);
		if (thread >= u->rec->threads.count)
			return false;
		u->unpacker->history.thread = thread;
		code = cursor_u8(codes);
	}
	if (codes->overrun || code == CODE_THREAD || code > CODE_SPELLED_OUT)
		return false;
	if (code == CODE_SPELLED_OUT)
		return read_spelled_out(u);
	return code < CODE_THREAD ? read_allocation(u, code) : read_end(u, code);
}

static void visit_batch(struct unpacking *u, event_visitor *visit, void *context)
{
	struct event_batch batch = { u->row_count };
	for (size_t i = 0; i < ALLOCATION_COLUMNS; i++)
		batch.columns[i] = u->unpacker->columns.items + i * BATCH_ROWS;
	visit(context, &batch);
	u->row_count = 0;
}

bool heap_unpack(struct heap_unpacker *unpacker, const struct recording *rec, struct cursor payload,
		 event_visitor *visit, void *context)
{
	struct unpacking u = { unpacker, rec };
	for (size_t i = 0; i < HEAP_PARTS; i++) {
		uint64_t size = cursor_varint(&payload);
		const uint8_t *start = payload.at;
		cursor_bytes(&payload, size);
		u.parts[i] = (struct cursor){ start, payload.at };
	}
	if (payload.overrun)
		return false;
	u.has_addresses = cursor_left(&u.parts[PART_ADDRESSES]);
	array_reserve(&unpacker->columns, (size_t)ALLOCATION_COLUMNS * BATCH_ROWS);
	for (struct cursor *times = &u.parts[PART_TIMES]; cursor_left(times);) {
		unpacker->history.time_ns += cursor_varint(times);
		for (uint64_t rows = cursor_varint(times); rows; rows--) {
			if (!read_row(&u))
				return false;
			if (u.row_count == BATCH_ROWS)
				visit_batch(&u, visit, context);
		}
	}
	for (size_t i = 0; i < HEAP_PARTS; i++)
		if (u.parts[i].overrun || cursor_left(&u.parts[i]))
			return false;
	if (u.row_count)
		visit_batch(&u, visit, context);
	return true;
}

void heap_unpacker_release(struct heap_unpacker *unpacker)
{
	release_history(&unpacker->history);
	free(unpacker->stack_of_site.items);
	free(unpacker->blocks.items);
	free(unpacker->columns.items);
}
