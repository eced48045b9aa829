#include <sys/mman.h>

#include "collect/trace/heap_log.h"
#include "recording/packed_stacks.h"
#include "recording/writer.h"
#include "unit.h"

enum { THREADS = 3, LOCATIONS = 300 };

struct row {
	uint64_t values[ALLOCATION_COLUMNS];
};

struct model_block {
	struct packed_block block;
	uint64_t slot;
};

// A random heap, with the rows that a reader must get.
struct model {
	struct recording *rec;
	struct heap_packer *packer;
	ARRAY(struct model_block) live;
	ARRAY(struct row) rows;
	size_t rows_read;
	uint64_t seed, time_ns;
};

static struct model model_init(void)
{
	struct model model = { recording_new() };
	recording_add_fact(model.rec, FACT_KIND, "trace");
	recording_add_fact(model.rec, FACT_METRIC, "nanoseconds");
	array_extend(&model.rec->threads, THREADS);
	array_extend(&model.rec->locations, LOCATIONS);
	return model;
}

static void model_release(struct model *model)
{
	recording_free(model->rec);
	free(model->live.items);
	free(model->rows.items);
}

// Small numbers are as likely as large ones.
static uint64_t random_below(struct model *model, uint64_t limit)
{
	uint64_t bits = next_random(&model->seed) << 33 ^ next_random(&model->seed);
	return bits % limit >> next_random(&model->seed) % (64 - __builtin_clzll(limit));
}

static void add_row(struct model *model, const struct packed_block *block, enum heap_event event)
{
	array_push(&model->rows,
		   (struct row){ { model->time_ns, block->thread, block->stack, block->address,
				   block->size, event, model->time_ns - block->time_ns } });
}

static void allocate(struct model *model)
{
	struct recording *rec = model->rec;
	uint32_t stack = rec->stacks.count - 1 - random_below(model, rec->stacks.count);
	for (size_t depth = random_below(model, 4) * random_below(model, 100); depth; depth--)
		stack = array_push(&rec->stacks,
				   (struct stack_node){ stack, random_below(model, LOCATIONS) });
	struct packed_block block = {
		model->time_ns,
		model->packer->keeps_addresses ? ~random_below(model, UINT64_MAX) : 0,
		next_random(&model->seed) % 2 ? stack : random_below(model, UINT64_MAX),
		random_below(model, THREADS),
		stack,
	};
	array_push(&model->live,
		   (struct model_block){ block, heap_packer_allocate(model->packer, &block) });
	add_row(model, &block, HEAP_ALLOCATED);
}

static void end_block(struct model *model)
{
	size_t later = random_below(model, model->live.count);
	struct model_block *ended = &model->live.items[--model->live.count - later];
	enum heap_event event = HEAP_RELEASED + random_below(model, HEAP_LOST);
	heap_packer_end_block(model->packer, model->time_ns, ended->slot, event);
	add_row(model, &ended->block, event);
	memmove(ended, ended + 1, later * sizeof(*ended));
}

static void change_heap(struct model *model, size_t count, unsigned percent_allocations)
{
	while (count--) {
		model->time_ns += next_random(&model->seed) % 4 ? 0 : random_below(model, 1 << 30);
		if (!model->live.count || next_random(&model->seed) % 100 < percent_allocations)
			allocate(model);
		else
			end_block(model);
	}
}

static void compact(struct model *model)
{
	struct live_list *live = &model->packer->history.live;
	array_for_each (block, &model->live) {
		block->slot = live_list_index(live, block->slot);
		assert_int_equal(block->slot, block - model->live.items);
	}
	live_list_compact(live);
}

static void compare_rows(void *context, const struct event_batch *batch)
{
	struct model *model = context;
	assert_true(batch->count <= model->rows.count - model->rows_read);
	for (size_t i = 0; i < batch->count; i++, model->rows_read++)
		for (size_t column = 0; column < ALLOCATION_COLUMNS; column++)
			assert_int_equal(batch->columns[column][i],
					 model->rows.items[model->rows_read].values[column]);
}

static void check_round_trip(bool keeps_addresses)
{
	AUTO(model_release) struct model model = model_init();
	AUTO(fd_close) int fd = memfd_create("test", 0);
	AUTO(output_drop) struct output *out = output_to_fd(fd, "test");
	AUTO(writer_drop) struct writer *writer = writer_new_packed(model.rec, out);
	model.packer = writer_heap_packer(writer);
	model.packer->keeps_addresses = keeps_addresses;
	// The heap grows, and shrinks to nothing again, twice.
	for (size_t round = 0; round < 24; round++) {
		change_heap(&model, round % 2 ? 9000 : round, round % 12 < 4 ? 70 : 35);
		if (round % 5 == 0)
			compact(&model);
		assert_null(writer_flush(writer));
	}
	assert_null(writer_finish(writer));

	AUTO(recording_file_drop) struct recording_file *file = NULL;
	assert_null(recording_file_open_fd(fd, "test", &file));
	assert_null(file->damage);
	assert_int_equal(file->rec->stacks.count, model.rec->stacks.count);
	assert_memory_equal(file->rec->stacks.items, model.rec->stacks.items,
			    model.rec->stacks.count * sizeof(struct stack_node));
	assert_null(recording_file_scan(file, STREAM_ALLOCATIONS, compare_rows, &model));
	assert_int_equal(model.rows_read, model.rows.count);
}

TEST(every_row_and_stack_reads_back)
{
	check_round_trip(false);
	check_round_trip(true);
}

static void check_references(void *context, const struct event_batch *batch)
{
	const struct recording *rec = context;
	for (size_t i = 0; i < batch->count; i++) {
		assert_true(batch->columns[ALLOCATION_THREAD][i] < rec->threads.count);
		assert_true(batch->columns[ALLOCATION_STACK][i] < rec->stacks.count);
		assert_true(batch->columns[ALLOCATION_EVENT][i] <= HEAP_LOST);
	}
}

static bool unpacks_heap(struct recording *rec, const char *payload, size_t size)
{
	AUTO(heap_unpacker_release) struct heap_unpacker unpacker = { 0 };
	return heap_unpack(&unpacker, rec, cursor_over(payload, size), check_references, rec);
}

TEST(changed_rows_are_refused_or_refer_to_what_exists)
{
	AUTO(model_release) struct model model = model_init();
	AUTO(heap_packer_release) struct heap_packer packer = { .keeps_addresses = true };
	model.packer = &packer;
	change_heap(&model, 30, 60);
	AUTO_BUFFER struct buffer payload = { 0 };
	heap_packer_take(&packer, &payload);
	assert_true(unpacks_heap(model.rec, payload.items, payload.count));
	for (size_t at = 0; at < payload.count; at++) {
		assert_false(unpacks_heap(model.rec, payload.items, at));
		for (unsigned bit = 0; bit < 8; bit++) {
			((uint8_t *)payload.items)[at] ^= 1 << bit;
			unpacks_heap(model.rec, payload.items, payload.count);
			((uint8_t *)payload.items)[at] ^= 1 << bit;
		}
	}
}

// The list only pretends to be nearly full, since a real one takes a gigabyte.
TEST(blocks_past_a_full_list_keep_their_rows)
{
	AUTO(model_release) struct model model = model_init();
	AUTO(output_drop) struct output *out = NULL;
	assert_null(output_to_memory("test", &out));
	AUTO(writer_drop) struct writer *writer = writer_new_packed(model.rec, out);
	AUTO(heap_log_release) struct heap_log log = heap_log_init(model.rec, writer);
	log.packer->keeps_addresses = true;
	log.packer->history.live.count = MAX_LISTED_BLOCKS - 1;
	// The first block fills the list, and the last takes its place.
	const struct packed_block blocks[] = { { 10, 0x100, 1, 1, 2 },
					       { 20, 0x200, 2, 2, 3 },
					       { 30, 0x300, 3, 1, 4 },
					       { 60, 0x400, 4, 2, 5 } };
	static const struct {
		uint64_t time_ns;
		size_t block;
		enum heap_event event;
	} rows[] = {
		{ 10, 0, HEAP_ALLOCATED }, { 20, 1, HEAP_ALLOCATED }, { 30, 2, HEAP_ALLOCATED },
		{ 40, 0, HEAP_RELEASED },  { 50, 2, HEAP_RELEASED },  { 60, 3, HEAP_ALLOCATED },
		{ 70, 1, HEAP_LEFT },	   { 70, 3, HEAP_LEFT },
	};
	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		const struct packed_block *block = &blocks[rows[i].block];
		heap_log_add(&log, (struct heap_change){ rows[i].time_ns, block->address,
							 block->size, block->thread, block->stack,
							 .event = rows[i].event });
		model.time_ns = rows[i].time_ns;
		add_row(&model, block, rows[i].event);
	}
	heap_log_write_until(&log, UINT64_MAX);
	assert_int_equal(log.bytes, 0);
	AUTO_BUFFER struct buffer payload = { 0 };
	heap_packer_take(log.packer, &payload);

	// A reader with room for one block takes it, and one with none refuses.
	for (size_t room = 0; room < 2; room++) {
		AUTO(heap_unpacker_release) struct heap_unpacker unpacker = { 0 };
		unpacker.history.live.count = MAX_LISTED_BLOCKS - room;
		assert_int_equal(heap_unpack(&unpacker, model.rec,
					     cursor_over(payload.items, payload.count),
					     compare_rows, &model),
				 room);
	}
	assert_int_equal(model.rows_read, COUNT_OF(rows));
}

TEST(a_malformed_chain_adds_no_stack)
{
	AUTO(model_release) struct model model = model_init();
	// Each has a sound chain first. Then come a later parent, a parent below 0, too long a
	// climb, an unknown location, and no end.
	static const uint8_t payloads[][7] = {
		{ 0, 1, 0, 1, 2, 1, 0 },   { 0, 1, 0, 1, 17, 1, 0 }, { 0, 1, 0, 128, 1, 1, 0 },
		{ 0, 1, 0, 0, 173, 2, 0 }, { 0, 1, 0, 0, 1, 1, 1 },
	};
	for (size_t i = 0; i < COUNT_OF(payloads); i++) {
		assert_false(stacks_unpack(model.rec, cursor_over(payloads[i], sizeof(*payloads))));
		assert_int_equal(model.rec->stacks.count, STACK_END_COUNT);
	}
	assert_true(stacks_unpack(model.rec, cursor_over(payloads[0], 3)));
	assert_int_equal(model.rec->stacks.count, STACK_END_COUNT + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_row_and_stack_reads_back),
		cmocka_unit_test(changed_rows_are_refused_or_refer_to_what_exists),
		cmocka_unit_test(blocks_past_a_full_list_keep_their_rows),
		cmocka_unit_test(a_malformed_chain_adds_no_stack),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
