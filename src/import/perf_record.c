#include "import/perf_record.h"

// Newer than some kernel headers.
enum { FORMAT_LOST = 1 << 4, BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };
enum { WORDS_IN_BRANCH = 3 };

static size_t words_in(uint64_t fields, uint64_t wanted)
{
	return __builtin_popcountll(fields & wanted);
}

static struct cursor take_words(struct cursor *c, uint64_t count, size_t words_each)
{
	size_t size = words_each * sizeof(uint64_t);
	size_t total = count <= cursor_left(c) / size ? count * size : SIZE_MAX;
	return cursor_over(cursor_bytes(c, total), total);
}

// A sample has its ids near its start, and any other record at its end.
static uint64_t word_at(const struct perf_record *record, size_t from_start, size_t from_end)
{
	struct cursor c = record->body;
	cursor_bytes(&c, record->type == PERF_RECORD_SAMPLE
				 ? from_start * sizeof(uint64_t)
				 : cursor_left(&c) - (from_end + 1) * sizeof(uint64_t));
	return cursor_u64(&c);
}

void perf_record_identify(const struct perf_header *header, struct perf_record *record)
{
	enum {
		BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
		BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
		AFTER_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
		AFTER_TIME = AFTER_ID | PERF_SAMPLE_ID,
	};
	// perf sees to it that the id is at the same place for all events.
	const struct perf_event_attr *attr = &header->sources.items[0].attr;
	if (record->type != PERF_RECORD_SAMPLE && !attr->sample_id_all)
		return;
	uint64_t fields = attr->sample_type;
	uint64_t id = 0;
	if (fields & PERF_SAMPLE_IDENTIFIER)
		id = word_at(record, 0, 0);
	else if (fields & PERF_SAMPLE_ID)
		id = word_at(record, words_in(fields, BEFORE_ID), words_in(fields, AFTER_ID));
	record->source = MAX(map_get(&header->source_by_id, id), 1) - 1;
	fields = header->sources.items[record->source].attr.sample_type;
	if (fields & PERF_SAMPLE_TIME)
		record->time_ns = word_at(record, words_in(fields, BEFORE_TIME),
					  words_in(fields, AFTER_TIME));
}

static void skip_counter_values(uint64_t format, struct cursor *c)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(c) : 1;
	take_words(
		c,
		words_in(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING),
		1);
	take_words(c, count, 1 + words_in(format, PERF_FORMAT_ID | FORMAT_LOST));
}

static void skip_branches(uint64_t kinds, struct cursor *c)
{
	uint64_t count = cursor_u64(c);
	take_words(c, words_in(kinds, BRANCH_HARDWARE_INDEX), 1);
	take_words(c, count, WORDS_IN_BRANCH + words_in(kinds, BRANCH_COUNTERS));
}

bool perf_sample_read(const struct perf_event_attr *attr, struct cursor body,
		      struct perf_sample *out)
{
	struct cursor *c = &body;
	uint64_t fields = attr->sample_type;
	struct cursor none = cursor_over(NULL, 0);
	*out = (struct perf_sample){ .period = attr->freq ? 1 : attr->sample_period,
				     .chain = none,
				     .registers = none,
				     .stack = none };
	take_words(c, words_in(fields, PERF_SAMPLE_IDENTIFIER), 1);
	if (fields & PERF_SAMPLE_IP)
		out->address = cursor_u64(c);
	if (fields & PERF_SAMPLE_TID) {
		out->pid = (int32_t)cursor_u32(c);
		out->tid = (int32_t)cursor_u32(c);
	}
	take_words(c,
		   words_in(fields, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
					    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU),
		   1);
	if (fields & PERF_SAMPLE_PERIOD)
		out->period = cursor_u64(c);
	if (fields & PERF_SAMPLE_READ)
		skip_counter_values(attr->read_format, c);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		out->chain = take_words(c, cursor_u64(c), 1);
	if (!(fields & PERF_SAMPLE_REGS_USER))
		return !c->overrun;
	if (fields & PERF_SAMPLE_RAW)
		cursor_bytes(c, cursor_u32(c));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(attr->branch_sample_type, c);
	out->register_abi = cursor_u64(c);
	if (out->register_abi)
		out->registers = take_words(c, __builtin_popcountll(attr->sample_regs_user), 1);
	uint64_t window = fields & PERF_SAMPLE_STACK_USER ? cursor_u64(c) : 0;
	if (window) {
		const void *stack = cursor_bytes(c, window);
		uint64_t copied = cursor_u64(c);
		out->stack = cursor_over(stack, MIN(copied, window));
	}
	return !c->overrun;
}
