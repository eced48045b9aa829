#include "collect/trace/reachability.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"
#include "process/proc.h"
#include "wire/tracer.h"

enum { WORD = sizeof(uint64_t), PAGE = 4096, BATCH_SPANS = 1024, BATCH_BYTES = 1 << 18 };
enum { GRAIN = 16, GRAINS_IN_WORD = 64, MAX_SETTLED_PAGES = 1 << 16 };

// Most pointers lead to a block that is already reached. One bit here tells that, where the search
// for the block would miss the cache several times.
struct settled_page {
	uint64_t number;
	uint64_t grains[PAGE / GRAIN /
			GRAINS_IN_WORD]; // set if no pointer to it can reach anything new
};

// A pointer to a block of no bytes reaches it too.
static uint64_t end_of(const struct searched_block *block)
{
	return block->start + MAX((uint64_t)block->size, 1);
}

void reachability_init(struct reachability *search, pid_t tid, struct heap_blocks *blocks)
{
	AUTO_FREE char *pagemap = string_format("/proc/%d/pagemap", tid);
	*search = (struct reachability){ tid, blocks, open(pagemap, O_RDONLY | O_CLOEXEC),
					 .lowest = UINT64_MAX };
	array_for_each (block, blocks)
		if (block->is_live && !(block->address & TRACE_CUSTOM_BLOCK))
			array_push(&search->order,
				   (struct keyed){ block->address, block - blocks->items });
	keyed_sort(&search->order);
	search->settled_count = 1;
	while (search->settled_count < MIN(search->order.count, (size_t)MAX_SETTLED_PAGES))
		search->settled_count *= 2;
	search->settled = must_zalloc(search->settled_count, sizeof(*search->settled));
	search->blocks = must_zalloc(search->order.count, sizeof(*search->blocks));
	for (size_t i = 0; i < search->order.count; i++) {
		struct keyed entry = search->order.items[i];
		struct searched_block *block = &search->blocks[i];
		*block = (struct searched_block){ entry.key, blocks->items[entry.value].size };
		if (!i || block[-1].start / PAGE != block->start / PAGE)
			*map_slot(&search->first_in_page, block->start / PAGE) = i + 1;
		if (block->start / PAGE != (end_of(block) - 1) / PAGE)
			array_push(&search->crossing, i);
		search->lowest = MIN(search->lowest, block->start);
		search->highest = MAX(search->highest, end_of(block));
	}
}

// The last block that starts at or before the address, if it may hold that address; or NULL.
static struct searched_block *candidate_for(const struct reachability *search, uint64_t address)
{
	size_t first = map_get(&search->first_in_page, address / PAGE);
	if (first) {
		struct searched_block *block = &search->blocks[first - 1];
		const struct searched_block *last = &search->blocks[search->order.count - 1];
		if (block->start > address)
			return first > 1 ? block - 1 : NULL;
		for (ptrdiff_t step = 16; step; step /= 4)
			while (last - block >= step && block[step].start <= address)
				block += step;
		return block;
	}
	const uint32_t *index = search->crossing.items;
	for (size_t count = search->crossing.count; count > 1; count -= count / 2)
		index += search->blocks[index[count / 2]].start <= address ? count / 2 : 0;
	return index ? &search->blocks[*index] : NULL;
}

static inline bool holds(const struct searched_block *block, uint64_t address)
{
	return block && address >= block->start && address < end_of(block);
}

static inline struct searched_block *block_at(const struct reachability *search, uint64_t address)
{
	if (address < search->lowest || address >= search->highest)
		return NULL;
	struct searched_block *block = candidate_for(search, address);
	return holds(block, address) ? block : NULL;
}

static void add_unread(struct reachability *search, uint64_t start, uint64_t size)
{
	uint64_t end = (start + size) / WORD * WORD;
	for (start = (start + WORD - 1) / WORD * WORD; start < end; start += BATCH_BYTES)
		array_push(&search->unread,
			   (struct keyed){ start, MIN(end - start, (uint64_t)BATCH_BYTES) });
}

// A page that is neither in memory nor swapped out has never been given a pointer. Reading it would
// take time and page tables, and in a shared mapping a page of the program's memory.
static void add_used_pages(struct reachability *search, uint64_t start, uint64_t size)
{
	enum { PAGES_AT_ONCE = 1024, PRESENT_OR_SWAPPED_SHIFT = 62 };
	uint64_t end = start + size, page_size = getpagesize();
	for (uint64_t page = start / page_size; page * page_size < end;) {
		uint64_t states[PAGES_AT_ONCE];
		size_t count = MIN((end - 1) / page_size + 1 - page, (uint64_t)PAGES_AT_ONCE);
		ssize_t got = pread(search->pagemap_fd, states, count * WORD, (off_t)(page * WORD));
		if (got < WORD)
			break;
		for (size_t i = 0; i < (size_t)got / WORD; i++, page++) {
			if (states[i] >> PRESENT_OR_SWAPPED_SHIFT)
				continue;
			if (start < page * page_size)
				add_unread(search, start, page * page_size - start);
			start = MIN((page + 1) * page_size, end);
		}
	}
	add_unread(search, start, end - start);
}

void reachability_add_range(struct reachability *search, uint64_t start, uint64_t size)
{
	enum { WORTH_ASKING = 1 << 16 };
	if (size < WORTH_ASKING)
		add_unread(search, start, size);
	else
		add_used_pages(search, start, size);
}

static inline struct settled_page *settled_page_for(const struct reachability *search,
						    uint64_t address)
{
	return &search->settled[address / PAGE & (search->settled_count - 1)];
}

static inline bool is_settled(const struct reachability *search, uint64_t address)
{
	const struct settled_page *page = settled_page_for(search, address);
	size_t grain = address % PAGE / GRAIN;
	return page->number == address / PAGE &&
	       page->grains[grain / GRAINS_IN_WORD] >> grain % GRAINS_IN_WORD & 1;
}

// Marks the grains that lie wholly in the range.
static void settle(struct reachability *search, uint64_t start, uint64_t end)
{
	for (uint64_t grain = (start + GRAIN - 1) / GRAIN; grain < end / GRAIN;) {
		uint64_t address = grain * GRAIN, first = grain % GRAINS_IN_WORD;
		uint64_t count = MIN(end / GRAIN - grain, GRAINS_IN_WORD - first);
		struct settled_page *page = settled_page_for(search, address);
		if (page->number != address / PAGE)
			*page = (struct settled_page){ address / PAGE };
		page->grains[address % PAGE / GRAIN / GRAINS_IN_WORD] |=
			UINT64_MAX >> (GRAINS_IN_WORD - count) << first;
		grain += count;
	}
}

// Takes the rest of the block's last grain too, unless the next block starts there.
static void settle_block(struct reachability *search, const struct searched_block *block)
{
	enum { MAX_SIZE = 16 << 20 }; // a huge block would push all else out of the cache
	uint64_t end = MIN(end_of(block), block->start + MAX_SIZE) + GRAIN - 1;
	if (block + 1 < search->blocks + search->order.count)
		end = MIN(end, block[1].start);
	settle(search, block->start, end);
}

// Stale pointers are common. This takes the part of the page around one that no block holds.
static void settle_gap(struct reachability *search, uint64_t address,
		       const struct searched_block *candidate)
{
	uint64_t start = address / PAGE * PAGE, end = start + PAGE;
	const struct searched_block *next = candidate ? candidate + 1 : search->blocks;
	if (candidate && candidate->start <= address)
		start = MAX(start, end_of(candidate));
	if (next < search->blocks + search->order.count && next->start > address)
		end = MIN(end, next->start);
	settle(search, start, end);
}

static void reach(struct reachability *search, struct searched_block *block)
{
	if (!block || block->is_reached)
		return;
	block->is_reached = true;
	settle_block(search, block);
	reachability_add_range(search, block->start, block->size);
}

void reachability_add_word(struct reachability *search, uint64_t word)
{
	reach(search, block_at(search, word));
}

static void add_words(struct reachability *search, const uint64_t *words, size_t count)
{
	enum { AHEAD = 16 };
	for (size_t i = 0; i < count; i++) {
		if (i + AHEAD < count)
			__builtin_prefetch(settled_page_for(search, words[i + AHEAD]));
		if (is_settled(search, words[i]))
			continue;
		struct searched_block *block = candidate_for(search, words[i]);
		if (holds(block, words[i]))
			reach(search, block);
		else
			settle_gap(search, words[i], block);
	}
}

// Copies the words that may point to a block, without a branch that the CPU would mispredict.
static size_t keep_pointers(const struct reachability *search, const uint64_t *words, size_t count,
			    uint64_t *out)
{
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		out[kept] = words[i];
		kept += words[i] - search->lowest < search->highest - search->lowest;
	}
	return kept;
}

void reachability_add_libc_data(struct reachability *search, uint64_t start, uint64_t size)
{
	size_t count = size / WORD;
	AUTO_FREE uint64_t *words = must_zalloc(count, WORD);
	process_read(search->tid, start - start % WORD, words, count * WORD);
	for (size_t i = 0; i < count; i++) {
		struct searched_block *block = block_at(search, words[i]);
		if (block && (words[i] == block->start || words[i] % (2 * (uint64_t)WORD) ||
			      words[i] + WORD < end_of(block)))
			reach(search, block);
	}
}

// Ranges that one system call reads. Near ones share a span, as each span costs the kernel about as
// much as copying a page.
struct batch {
	struct iovec spans[BATCH_SPANS];
	size_t span_count, size;
	ARRAY(size_t) offsets; // of each range in `words`
	uint64_t words[BATCH_BYTES / WORD];
	uint64_t pointers[BATCH_BYTES / WORD]; // those of the words that may be
	size_t pointer_count;
};

static void plan_batch(struct batch *batch, const struct keyed *ranges, size_t count)
{
	batch->span_count = batch->size = batch->offsets.count = batch->pointer_count = 0;
	uint64_t end = 0;
	for (const struct keyed *range = ranges; range < ranges + count; range++) {
		// A gap that is shorter than a page holds no page that the ranges do not touch.
		bool joins = batch->span_count && range->key >= end && range->key - end < PAGE / 2;
		size_t added = range->value + (joins ? range->key - end : 0);
		if (batch->size + added > BATCH_BYTES ||
		    (!joins && batch->span_count == BATCH_SPANS))
			return;
		if (!joins)
			batch->spans[batch->span_count++] = (struct iovec){ (void *)range->key };
		batch->spans[batch->span_count - 1].iov_len += added;
		batch->size += added;
		array_push(&batch->offsets, batch->size - range->value);
		end = range->key + range->value;
	}
}

// Returns how many of the ranges it has dealt with.
static size_t read_batch(struct reachability *search, struct batch *batch,
			 const struct keyed *ranges)
{
	ssize_t got = process_vm_readv(search->tid, &(struct iovec){ batch->words, batch->size }, 1,
				       batch->spans, batch->span_count, 0);
	search->is_refused = got < 0 && errno != EFAULT;
	size_t read = MAX(got, 0);
	for (size_t i = 0; i < batch->offsets.count; i++) {
		size_t offset = batch->offsets.items[i], size = ranges[i].value;
		size_t valid = MIN(size, read - MIN(read, offset));
		batch->pointer_count +=
			keep_pointers(search, batch->words + offset / WORD, valid / WORD,
				      batch->pointers + batch->pointer_count);
		if (valid == size)
			continue;
		// The kernel stops at the first page that cannot be read.
		uint64_t next = (ranges[i].key + valid) / PAGE * PAGE + PAGE,
			 end = ranges[i].key + size;
		add_unread(search, next, end - MIN(next, end));
		return i + 1;
	}
	return batch->offsets.count;
}

// Each round reads the ranges that the last one has found, in the order of their addresses.
void reachability_spread(struct reachability *search)
{
	enum { WORTH_SORTING = 64 };
	AUTO_FREE struct batch *batch = NEW(struct batch);
	AUTO_ARRAY struct keyed_list round = { 0 };
	while (search->unread.count && !search->is_refused) {
		struct keyed_list emptied = { round.items, 0, round.capacity };
		round = search->unread;
		search->unread = emptied;
		if (round.count >= WORTH_SORTING)
			keyed_sort(&round);
		for (size_t done = 0; done < round.count && !search->is_refused;) {
			plan_batch(batch, round.items + done, round.count - done);
			done += read_batch(search, batch, round.items + done);
			add_words(search, batch->pointers, batch->pointer_count);
		}
	}
	free(batch->offsets.items);
	for (size_t i = 0; i < search->order.count && !search->is_refused; i++)
		search->heap->items[search->order.items[i].value].left_as =
			search->blocks[i].is_reached ? HEAP_REACHABLE : HEAP_LOST;
}

void reachability_release(struct reachability *search)
{
	fd_close(&search->pagemap_fd);
	free(search->order.items);
	free(search->blocks);
	free(search->settled);
	free(search->crossing.items);
	free(search->unread.items);
	map_release(&search->first_in_page);
}
