#include "collect/trace/reachability.h"

#include <errno.h>
#include <sys/uio.h>

#include "process/proc.h"
#include "wire/tracer.h"

enum { WORD = sizeof(uint64_t), PAGE = 4096, BATCH_RANGES = 1024, BATCH_BYTES = 1 << 18 };

// A pointer to a block of no bytes reaches it too.
static uint64_t end_of(const struct heap_block *block)
{
	return block->address + MAX(block->size, 1);
}

void reachability_init(struct reachability *search, pid_t tid, struct heap_blocks *blocks)
{
	*search = (struct reachability){ tid, blocks->items, .lowest = UINT64_MAX };
	array_for_each (block, blocks) {
		if (!block->is_live || block->address & TRACE_CUSTOM_BLOCK)
			continue;
		block->left_as = HEAP_LOST;
		array_push(block->size > PAGE ? &search->large : &search->small,
			   (struct keyed){ block->address, block - blocks->items });
		search->lowest = MIN(search->lowest, block->address);
		search->highest = MAX(search->highest, end_of(block));
	}
	keyed_sort(&search->small);
	keyed_sort(&search->large);
	for (size_t i = search->small.count; i--;) {
		const struct heap_block *block = &search->blocks[search->small.items[i].value];
		*map_slot(&search->first_in_page, block->address / PAGE) = i + 1;
		*map_slot(&search->first_in_page, (end_of(block) - 1) / PAGE) = i + 1;
	}
}

static struct heap_block *block_among(const struct reachability *search, const struct keyed *first,
				      size_t count, uint64_t address)
{
	if (!count)
		return NULL;
	for (; count > 1; count -= count / 2)
		first += first[count / 2].key <= address ? count / 2 : 0;
	struct heap_block *block = &search->blocks[first->value];
	return address >= block->address && address < end_of(block) ? block : NULL;
}

static struct heap_block *block_at(const struct reachability *search, uint64_t address)
{
	if (address < search->lowest || address >= search->highest)
		return NULL;
	size_t first = map_get(&search->first_in_page, address / PAGE);
	size_t count = 1, left = first ? search->small.count - (first - 1) : 0;
	const struct keyed *items = search->small.items + (first ? first - 1 : 0);
	while (count < left && items[count].key <= address)
		count *= 4;
	return block_among(search, items, MIN(count, left), address)
		       ?: block_among(search, search->large.items, search->large.count, address);
}

void reachability_add_range(struct reachability *search, uint64_t start, uint64_t size)
{
	struct memory_range range = { (start + WORD - 1) / WORD * WORD,
				      (start + size) / WORD * WORD };
	if (range.start < range.end)
		array_push(&search->unread, range);
}

static void reach(struct reachability *search, struct heap_block *block)
{
	if (!block || block->left_as != HEAP_LOST)
		return;
	block->left_as = HEAP_REACHABLE;
	reachability_add_range(search, block->address, block->size);
}

void reachability_add_word(struct reachability *search, uint64_t word)
{
	reach(search, block_at(search, word));
}

void reachability_add_libc_data(struct reachability *search, uint64_t start, uint64_t size)
{
	size_t count = size / WORD;
	AUTO_FREE uint64_t *words = must_zalloc(count, WORD);
	process_read(search->tid, start - start % WORD, words, count * WORD);
	for (size_t i = 0; i < count; i++) {
		struct heap_block *block = block_at(search, words[i]);
		if (block && (words[i] == block->address || words[i] % (2 * (uint64_t)WORD) ||
			      words[i] + WORD < end_of(block)))
			reach(search, block);
	}
}

// Takes ranges off the list, and reads them with one system call. Returns the bytes read.
static size_t read_batch(struct reachability *search, uint64_t *words)
{
	struct iovec ranges[BATCH_RANGES];
	ranges[0] = (struct iovec){ 0 };
	size_t count = 0, size = 0;
	for (; search->unread.count && count < BATCH_RANGES && size < BATCH_BYTES; count++) {
		struct memory_range *next = &search->unread.items[search->unread.count - 1];
		size_t part = MIN(next->end - next->start, BATCH_BYTES - size);
		ranges[count] = (struct iovec){ (void *)next->start, part };
		size += part;
		next->start += part;
		search->unread.count -= next->start == next->end;
	}
	ssize_t got =
		process_vm_readv(search->tid, &(struct iovec){ words, size }, 1, ranges, count, 0);
	if (got < 0 && errno != EFAULT) {
		search->is_refused = true;
		return 0;
	}
	// The kernel stops at the first page that cannot be read. All after that page is put back.
	size_t done = MAX(got, 0), offset = 0;
	for (size_t i = 0; i < count; offset += ranges[i++].iov_len) {
		uint64_t start = (uintptr_t)ranges[i].iov_base, end = start + ranges[i].iov_len;
		if (offset <= done)
			start = (start + (done - offset)) / PAGE * PAGE + PAGE;
		if (start < end)
			reachability_add_range(search, start, end - start);
	}
	return done;
}

void reachability_spread(struct reachability *search)
{
	AUTO_FREE uint64_t *words = must_alloc(BATCH_BYTES);
	while (search->unread.count && !search->is_refused)
		for (size_t i = 0, count = read_batch(search, words) / WORD; i < count; i++)
			reachability_add_word(search, words[i]);
}

void reachability_release(struct reachability *search)
{
	free(search->small.items);
	free(search->large.items);
	free(search->unread.items);
	map_release(&search->first_in_page);
}
