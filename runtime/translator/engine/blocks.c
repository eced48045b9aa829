#include "translator/engine/blocks.h"

#include "translator/base/table.h"
#include "translator/base/vm_areas.h"
#include "translator/engine/cache.h"
#include "translator/engine/links.h"

struct block *blocks;
static uint32_t block_count = 1;
static struct pc_entry *pc_map;
static uint32_t pc_entry_count;
static struct table prefixes, iteration_counts;

// Blocks are found by their page, and then by a stretch of it. So those of one function share a few
// cache lines, where a hash of each address would miss the cache for each block.
enum { CODE_PAGE_SIZE = 4096, STRETCH_SIZE = 32, PAGES_PER_CHUNK = 4096 };

// Its lists go from the newest block along `next_nearby`.
struct code_page {
	struct stretch {
		uint32_t list;
		uint32_t starts; // a bit for each address at which a block has ever started
	} stretches[CODE_PAGE_SIZE / STRETCH_SIZE];
	// Nothing looks for the further copies of a loop, or for those of an inlined call.
	uint32_t copies;
};

static struct table page_ids; // by their number plus one
static struct code_page *page_chunks[WIRE_MAX_BLOCKS / PAGES_PER_CHUNK];

static struct wire_image *image;
static uint32_t image_byte_count;

void blocks_use_image(struct wire_image *next)
{
	if (!blocks) {
		blocks = own_memory(WIRE_MAX_BLOCKS * sizeof(*blocks));
		pc_map = own_memory(WIRE_IMAGE_BYTES * sizeof(*pc_map));
	}
	image = next;
	image->first_block = block_count;
	image->block_count = block_count;
}

// NULL if no block has started there.
static struct code_page *page_at(uint64_t address)
{
	uint32_t id = table_get(&page_ids, address / CODE_PAGE_SIZE + 1);
	return id ? &page_chunks[id / PAGES_PER_CHUNK][id % PAGES_PER_CHUNK] : NULL;
}

static struct code_page *add_page(uint64_t address)
{
	uint32_t id = page_ids.count + 1;
	if (!page_chunks[id / PAGES_PER_CHUNK])
		page_chunks[id / PAGES_PER_CHUNK] =
			own_memory(PAGES_PER_CHUNK * sizeof(struct code_page));
	table_set(&page_ids, address / CODE_PAGE_SIZE + 1, id);
	return &page_chunks[id / PAGES_PER_CHUNK][id % PAGES_PER_CHUNK];
}

static struct stretch *stretch_of(struct code_page *page, uint64_t address)
{
	return &page->stretches[address % CODE_PAGE_SIZE / STRETCH_SIZE];
}

// Drops invalid blocks from a list at this link, and returns the block that it then leads to.
static uint32_t next_valid(uint32_t *link)
{
	while (*link && !blocks[*link].is_valid)
		*link = blocks[*link].next_nearby;
	return *link;
}

uint32_t block_at(uint64_t address)
{
	struct code_page *page = page_at(address);
	if (!page || !(stretch_of(page, address)->starts >> address % STRETCH_SIZE & 1))
		return 0;
	uint32_t id = next_valid(&stretch_of(page, address)->list);
	while (id && blocks[id].address != address)
		id = next_valid(&blocks[id].next_nearby);
	return id;
}

static void add_to_page(struct block *block, uint32_t id)
{
	struct code_page *page = page_at(block->address) ?: add_page(block->address);
	struct stretch *stretch = stretch_of(page, block->address);
	bool is_copy = block->inline_index || block_at(block->address);
	uint32_t *list = is_copy ? &page->copies : &stretch->list;
	block->next_nearby = *list;
	*list = id;
	stretch->starts |= 1U << block->address % STRETCH_SIZE;
}

struct pc_entry *block_pc_map(uint32_t id)
{
	return &pc_map[blocks[id].first_pc_entry];
}

uint32_t block_iterations_at(uint32_t id)
{
	return table_get(&iteration_counts, id);
}

// The counts of iterations are handed out from the end.
static uint32_t free_ids(void)
{
	return WIRE_MAX_BLOCKS - iteration_counts.count - block_count;
}

bool blocks_are_used_up(void)
{
	enum { MARGIN = 1 << 16 };
	return free_ids() < MARGIN ||
	       image_byte_count > WIRE_IMAGE_BYTES - MARGIN * WIRE_MAX_BLOCK_LENGTH;
}

static void check_room(void)
{
	if (free_ids() < 2 || image_byte_count > WIRE_IMAGE_BYTES - 2 * WIRE_MAX_BLOCK_LENGTH)
		refuse("it ran more than %lu different blocks of code", (uint64_t)block_count);
}

static uint32_t publish(struct block block, struct wire_block description)
{
	description.sizes = image_byte_count;
	for (int i = 0; i < description.length; i++)
		image->bytes[image_byte_count++] = pc_map[block.first_pc_entry + i].size;
	blocks[block_count] = block;
	image->blocks[block_count] = description;
	atomic_store_explicit(&image->block_count, block_count + 1, memory_order_release);
	return block_count++;
}

uint32_t block_add(const struct instruction *instructions, struct wire_block description)
{
	check_room();
	const struct instruction *last = &instructions[description.length - 1];
	struct block block = {
		.address = instructions->address,
		.body = code_offset(&hot),
		.first_pc_entry = pc_entry_count,
		.size = instruction_end(last) - instructions->address,
		.length = description.length,
		.last_kind = last->shape.kind,
		.inline_index = description.inline_index,
		.place = description.place,
		.is_valid = true,
	};
	if (block.last_kind == REPEATED) {
		description.iterations_at = WIRE_MAX_BLOCKS - 1 - iteration_counts.count;
		table_set(&iteration_counts, block_count, description.iterations_at);
	}
	for (int i = 0; i < block.length; i++)
		pc_map[pc_entry_count++] = (struct pc_entry){ .size = instructions[i].shape.size,
							      .spilled = NO_REGISTER };
	add_to_page(&block, block_count);
	return publish(block, description);
}

uint32_t block_prefix(uint32_t id, uint8_t length)
{
	uint64_t key = (uint64_t)id << 8 | length;
	uint32_t prefix = table_get(&prefixes, key);
	if (prefix)
		return prefix;
	check_room();
	// The whole block may lie in the image of a process that has ended, so sear looks it up.
	prefix = publish((struct block){ .body = code_offset(&hot),
					 .first_pc_entry = blocks[id].first_pc_entry },
			 (struct wire_block){ .prefix_of = id, .length = length });
	table_set(&prefixes, key, prefix);
	return prefix;
}

bool blocks_locate(uint64_t address, bool has_faulted, struct interruption *position,
		   struct pc_entry *found)
{
	uint32_t offset = address - (uint64_t)cache;
	uint32_t id = 0;
	for (uint32_t end = block_count; end - id > 1;) {
		uint32_t middle = (id + end) / 2;
		if (blocks[middle].body <= offset)
			id = middle;
		else
			end = middle;
	}
	const struct block *block = &blocks[id];
	offset -= block->body;
	*position = (struct interruption){ id };
	*found = (struct pc_entry){ .spilled = NO_REGISTER };
	if (offset >= block->translated_size)
		return false;
	// The rest of such a block would not know that the stack has been switched.
	if (offset && !has_faulted &&
	    (block->last_kind == UNWINDING_JUMP || block->calls_scheduler))
		return false;
	for (int i = block->length; i--;) {
		struct pc_entry entry = pc_map[block->first_pc_entry + i];
		if (entry.offset > offset)
			continue;
		*position = (struct interruption){ id, i, .has_begun = true,
						   .passed_probe = i >= block->probe_before,
						   .passed_hooks = has_faulted };
		found->lent = entry.lent;
		if (entry.offset < offset)
			found->spilled = entry.spilled;
		return entry.offset == offset || has_faulted;
	}
	return offset == 0 && !block->earlier_rounds;
}

// Its code stays, as other threads may be running it. They leave it at its end.
void block_invalidate(uint32_t id)
{
	for (; blocks[id].is_valid; id--) {
		blocks[id].is_valid = false;
		links_disconnect(id);
		if (!blocks[id].follows_previous)
			break;
	}
}

static void invalidate_listed(uint32_t *list, uint64_t start, uint64_t end)
{
	for (uint32_t id = next_valid(list); id; id = next_valid(&blocks[id].next_nearby))
		if (blocks[id].address < end && block_end(id) > start)
			block_invalidate(id);
}

static void invalidate_page(uint64_t number, uint64_t start, uint64_t end)
{
	struct code_page *page = page_at(number * CODE_PAGE_SIZE);
	if (!page)
		return;
	invalidate_listed(&page->copies, start, end);
	for (size_t i = 0; i < COUNT_OF(page->stretches); i++)
		invalidate_listed(&page->stretches[i].list, start, end);
}

void blocks_invalidate(uint64_t start, uint64_t end)
{
	for (struct vm_area *area = vm_area_from(start); area && area->start < end;
	     area = vm_area_next(area)) {
		if (!area->has_blocks)
			continue;
		// A block may start on the page before.
		uint64_t page = MAX(MAX(start, area->start) / CODE_PAGE_SIZE, 1) - 1;
		for (; page * CODE_PAGE_SIZE < MIN(end, area->end); page++)
			invalidate_page(page, start, end);
	}
}
