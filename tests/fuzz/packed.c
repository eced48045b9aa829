// Targets for the payloads of HEAP and TREE. In a whole recording, few changes would reach them.
#include "fuzz.h"
#include "recording/packed_heap.h"
#include "recording/packed_stacks.h"

enum { THREADS = 3, LOCATIONS = 200, STACKS = 100 };

static struct recording *small_recording(void)
{
	struct recording *rec = recording_new();
	array_extend(&rec->threads, THREADS);
	array_extend(&rec->locations, LOCATIONS);
	return rec;
}

static void check_rows(void *context, const struct event_batch *batch)
{
	(void)context;
	for (size_t i = 0; i < batch->count; i++)
		REQUIRE(batch->columns[ALLOCATION_THREAD][i] < THREADS &&
			batch->columns[ALLOCATION_STACK][i] < STACKS &&
			batch->columns[ALLOCATION_EVENT][i] <= HEAP_LOST);
}

// Takes the bytes before the next separator, and skips that.
static struct cursor take_until(struct cursor *input, uint8_t separator)
{
	const uint8_t *start = input->at;
	size_t size = 0;
	while (cursor_left(input) && cursor_u8(input) != separator)
		size++;
	return cursor_over(start, size);
}

// Separators stand for the lengths, which nearly every change would break.
void fuzz_packed_heap(const uint8_t *data, size_t size)
{
	enum { END_OF_PART = 0xfe, END_OF_PAYLOAD = 0xff };
	AUTO(recording_drop) struct recording *rec = small_recording();
	array_extend(&rec->stacks, STACKS);
	AUTO(heap_unpacker_release) struct heap_unpacker unpacker = { 0 };
	for (struct cursor input = cursor_over(data, size); cursor_left(&input);) {
		struct cursor parts = take_until(&input, END_OF_PAYLOAD);
		AUTO_BUFFER struct buffer payload = { 0 };
		for (size_t i = 0; i < HEAP_PARTS; i++) {
			struct cursor part = take_until(&parts, END_OF_PART);
			buffer_add_varint(&payload, cursor_left(&part));
			buffer_add(&payload, part.at, cursor_left(&part));
		}
		if (!heap_unpack(&unpacker, rec, cursor_over(payload.items, payload.count),
				 check_rows, NULL))
			return;
	}
}

// Whatever is accepted must come out the same when it is packed again.
void fuzz_packed_stacks(const uint8_t *data, size_t size)
{
	AUTO(recording_drop) struct recording *rec = small_recording();
	AUTO(recording_drop) struct recording *copy = small_recording();
	REQUIRE(stacks_unpack(rec, cursor_over(data, size)) ||
		rec->stacks.count == STACK_END_COUNT);
	for (size_t row = STACK_END_COUNT; row < rec->stacks.count; row++)
		REQUIRE(rec->stacks.items[row].parent < row &&
			rec->stacks.items[row].location < LOCATIONS);
	AUTO_BUFFER struct buffer payload = { 0 };
	stacks_pack(rec, STACK_END_COUNT, rec->stacks.count, &payload);
	REQUIRE(stacks_unpack(copy, cursor_over(buffer_text(&payload), payload.count)));
	REQUIRE(copy->stacks.count == rec->stacks.count &&
		!memcmp(copy->stacks.items, rec->stacks.items,
			rec->stacks.count * sizeof(struct stack_node)));
}
