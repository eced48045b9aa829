#include <sys/mman.h>

#include "recording/chunk.h"
#include "recording/reader.h"
#include "recording/stack_builder.h"
#include "recording/writer.h"
#include "unit.h"

struct totals {
	size_t column_count;
	uint64_t events, digest;
};

struct written {
	struct recording *rec;
	struct buffer bytes;
	struct totals totals[STREAM_COUNT];
};

static void add_to_totals(struct totals *totals, const uint64_t *values)
{
	totals->events++;
	for (size_t i = 0; i < totals->column_count; i++)
		totals->digest = totals->digest * 31 + values[i];
}

static uint64_t random_value(const struct recording *rec, enum table_id target, uint64_t *seed)
{
	uint64_t value = next_random(seed) << 40 ^ next_random(seed);
	return target == TABLE_NONE ? value >> next_random(seed) % 64
				    : value % table_reference_limit(rec, target);
}

static void add_random_rows(struct recording *rec, uint64_t *seed)
{
	for (const struct table *table = tables + TABLE_ORIGINS; table < tables + TABLE_COUNT;
	     table++) {
		uint64_t text = next_random(seed);
		intern_bytes(&rec->strings, &text, sizeof(text));
		uint64_t values[TABLE_MAX_FIELDS] = { 0 };
		for (size_t i = 0; table->fields[i].name; i++)
			values[i] = random_value(rec, table->fields[i].refers_to, seed);
		size_t id = table_rows(rec, table).count;
		table_extend(rec, table, id + 1);
		for (size_t i = 0; table->fields[i].name; i++)
			memcpy(table_rows(rec, table).items + id * table->row_size +
				       table->fields[i].offset,
			       &values[i], table->fields[i].size);
	}
}

static void add_random_events(struct written *written, struct writer *writer, uint64_t *seed)
{
	for (size_t stream = 0; stream < STREAM_COUNT; stream++) {
		struct stream_column columns[CHUNK_MAX_COLUMNS];
		uint64_t values[CHUNK_MAX_COLUMNS] = { 0 };
		size_t count = stream_columns(written->rec, stream, columns);
		for (size_t i = 0; i < count; i++)
			values[i] = random_value(written->rec, columns[i].refers_to, seed);
		writer_add_event(writer, stream, values);
		written->totals[stream].column_count = count;
		add_to_totals(&written->totals[stream], values);
	}
}

static struct written write_random(size_t rounds, size_t rounds_per_flush)
{
	struct written written = { recording_new() };
	recording_add_fact(written.rec, FACT_KIND, "sample");
	recording_add_fact(written.rec, FACT_METRIC, "cycles");
	recording_add_fact(written.rec, FACT_METRIC, "misses");
	AUTO(fd_close) int fd = memfd_create("test", 0);
	AUTO(output_drop) struct output *out = output_to_fd(fd, "test");
	AUTO(writer_drop) struct writer *writer = writer_new(written.rec, out);
	uint64_t seed = rounds;
	for (size_t round = 0; round < rounds; round++) {
		add_random_rows(written.rec, &seed);
		add_random_events(&written, writer, &seed);
		written.rec->threads.items[1].end_ns = round;
		writer_row_changed(writer, TABLE_THREADS, 1);
		if (round % rounds_per_flush == 0)
			assert_null(writer_flush(writer));
	}
	assert_null(writer_finish(writer));
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	assert_int_equal(buffer_read_file(&written.bytes, path), 0);
	return written;
}

static void written_release(struct written *written)
{
	recording_free(written->rec);
	free(written->bytes.items);
}

// NULL if it is refused.
static struct recording_file *open_bytes(const char *bytes, size_t size)
{
	AUTO(fd_close) int fd = memfd_create("test", 0);
	assert_int_equal(write(fd, bytes, size), size);
	struct recording_file *file = NULL;
	error_free(recording_file_open_fd(fd, "test", &file));
	return file;
}

static void add_batch(void *context, const struct event_batch *batch)
{
	struct totals *totals = context;
	for (size_t row = 0; row < batch->count; row++) {
		uint64_t values[CHUNK_MAX_COLUMNS] = { 0 };
		for (size_t i = 0; i < totals->column_count; i++)
			values[i] = batch->columns[i][row];
		add_to_totals(totals, values);
	}
}

static struct totals scan(const struct recording_file *file, const struct written *written,
			  enum stream_id stream)
{
	struct totals totals = { written->totals[stream].column_count };
	assert_null(recording_file_scan(file, stream, add_batch, &totals));
	return totals;
}

TEST(every_table_and_stream_reads_back)
{
	AUTO(written_release) struct written written = write_random(CHUNK_MAX_ROWS + 5000, 1000000);
	AUTO(recording_file_drop)
	struct recording_file *file = open_bytes(written.bytes.items, written.bytes.count);
	assert_true(file && !file->damage);
	for (const struct table *table = tables; file && table < tables + TABLE_COUNT; table++) {
		struct table_rows before = table_rows(written.rec, table);
		struct table_rows after = table_rows(file->rec, table);
		assert_int_equal(before.count, after.count);
		assert_memory_equal(before.items, after.items, before.count * table->row_size);
	}
	for (size_t stream = 0; stream < STREAM_COUNT; stream++) {
		struct totals totals = scan(file, &written, stream);
		assert_memory_equal(&totals, &written.totals[stream], sizeof(totals));
	}
}

TEST(a_cut_at_any_length_keeps_what_came_before)
{
	AUTO(written_release) struct written written = write_random(6, 2);
	uint64_t events = 0;
	for (size_t size = 0; size < written.bytes.count; size++) {
		AUTO(recording_file_drop)
		struct recording_file *file = open_bytes(written.bytes.items, size);
		assert_true(file ? file->damage != NULL : events == 0);
		uint64_t now = file ? scan(file, &written, STREAM_SAMPLES).events : 0;
		assert_true(now >= events);
		events = now;
	}
	assert_int_equal(events, 6);
}

TEST(no_flipped_bit_goes_unnoticed)
{
	AUTO(written_release) struct written written = write_random(2, 2);
	uint8_t *bytes = (uint8_t *)written.bytes.items;
	for (size_t bit = 0; bit < written.bytes.count * 8; bit++) {
		bytes[bit / 8] ^= 1 << bit % 8;
		AUTO(recording_file_drop)
		struct recording_file *file = open_bytes(written.bytes.items, written.bytes.count);
		assert_true(!file || file->damage);
		bytes[bit / 8] ^= 1 << bit % 8;
	}
}

TEST(equal_stacks_share_a_node_and_others_do_not)
{
	AUTO(recording_drop) struct recording *rec = recording_new();
	AUTO(stack_builder_release) struct stack_builder builder = stack_builder_init(rec);
	AUTO(map_release) struct map stack_of_code = { 0 };
	uint64_t seed = 1;
	for (size_t round = 0; round < 20000; round++) {
		struct location frames[6];
		size_t count = next_random(&seed) % COUNT_OF(frames) + 1;
		uint32_t root = next_random(&seed) % STACK_END_COUNT;
		uint64_t code = root + 1;
		for (size_t i = 0; i < count; i++) {
			frames[i] =
				(struct location){ next_random(&seed) % 2, next_random(&seed) % 2 };
			code = code * 16 + frames[i].address * 2 + frames[i].module;
		}
		uint32_t stack = stack_builder_add(&builder, root, frames, count);
		uint32_t *known = map_slot(&stack_of_code, code);
		assert_true(!*known || *known == stack);
		*known = stack;
		for (size_t i = 0; i < count; i++, stack = rec->stacks.items[stack].parent) {
			const struct location *location =
				&rec->locations.items[rec->stacks.items[stack].location];
			assert_true(location->module == frames[i].module &&
				    location->address == frames[i].address);
		}
		assert_int_equal(stack, root);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_table_and_stream_reads_back),
		cmocka_unit_test(a_cut_at_any_length_keeps_what_came_before),
		cmocka_unit_test(no_flipped_bit_goes_unnoticed),
		cmocka_unit_test(equal_stacks_share_a_node_and_others_do_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
