#include "export/html/html_calls.h"

#include "analysis/profile/calls.h"
#include "export/paths.h"

enum { MAX_CALLS = 200000 };

struct page_call {
	uint64_t start_ns, length_ns;
	uint32_t thread, depth, label;
	uint16_t lane;
};

// By depth: how long the calls took that have ended since their caller began.
struct callee_times {
	uint64_t *items;
	size_t count, capacity;
};

// A caller lasts at least as long as its callees, so every call that is kept has its callers.
struct longest_calls {
	const struct page *page;
	const struct page_events *events;
	ARRAY(struct page_call) list;
	uint64_t least_ns, seen;
	// `least_ns` is a power of two, so these say what the calls below it cost.
	uint64_t self_ns_by_bits[65];
	struct callee_times *callee_ns; // by thread
};

static void drop_short_calls(struct longest_calls *calls)
{
	calls->least_ns = calls->least_ns ? 2 * calls->least_ns : 1;
	size_t kept = 0;
	array_for_each (call, &calls->list)
		if (call->length_ns >= calls->least_ns)
			calls->list.items[kept++] = *call;
	calls->list.count = kept;
}

static void add_self_time(struct longest_calls *calls, const struct call_event *event)
{
	struct callee_times *times = &calls->callee_ns[event->thread];
	uint64_t length_ns = event->time_ns - event->start_ns;
	array_extend(times, (size_t)event->depth + 2);
	calls->self_ns_by_bits[length_ns ? 64 - __builtin_clzll(length_ns) : 0] +=
		length_ns - MIN(length_ns, times->items[event->depth + 1]);
	times->items[event->depth + 1] = 0;
	times->items[event->depth] += length_ns;
}

static uint64_t time_left_out(const struct longest_calls *calls)
{
	uint64_t sum = 0;
	for (size_t bits = 0; bits < 64 && (uint64_t)1 << bits <= calls->least_ns; bits++)
		sum += calls->self_ns_by_bits[bits];
	return sum;
}

static void add_call(void *context, const struct call_event *event)
{
	struct longest_calls *calls = context;
	if (event->is_entry)
		return;
	calls->seen++;
	add_self_time(calls, event);
	if (event->time_ns - event->start_ns < calls->least_ns)
		return;
	const struct page *page = calls->page;
	uint32_t label = page->labels->of_frame[call_frame(page->profile->rec, event->stack)];
	array_push(&calls->list,
		   (struct page_call){ event->start_ns, event->time_ns - event->start_ns,
				       event->thread, event->depth, label,
				       calls->events->lane_of[event->thread] });
	while (calls->list.count > MAX_CALLS && calls->least_ns <= UINT64_MAX / 2)
		drop_short_calls(calls);
}

static int by_lane_then_start(const void *left, const void *right)
{
	const struct page_call *a = left;
	const struct page_call *b = right;
	return COMPARE(a->lane, b->lane) ?: COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->depth, b->depth);
}

static bool starts_thread(const struct page_call *list, size_t i)
{
	return !i || list[i].thread != list[i - 1].thread;
}

static void add_threads(const struct longest_calls *calls, struct json_writer *json)
{
	const struct page_call *list = calls->list.items;
	json_open_array(json, "threads");
	for (size_t i = 0; i < calls->list.count; i++) {
		if (!starts_thread(list, i))
			continue;
		AUTO_FREE char *title = thread_title(calls->page->profile->rec, list[i].thread);
		packed_put_name(json, NULL, title);
	}
	json_close(json);
	json_open_array(json, "lanes");
	for (size_t i = 0; i < calls->list.count; i++)
		if (starts_thread(list, i))
			json_put_count(json, NULL, list[i].lane);
	json_close(json);
}

struct error *page_add_calls(const struct page *page, const struct page_events *events,
			     const struct page_data *data)
{
	const struct profile *profile = page->profile;
	if (profile->kind->detail != DETAIL_CALLS || !events->steps) {
		json_put_null(data->facts, "calls");
		return NULL;
	}
	struct longest_calls calls = { page, events };
	calls.callee_ns = must_zalloc(profile->rec->threads.count, sizeof(*calls.callee_ns));
	struct error *err = calls_scan(profile->file, &profile->filter, add_call, &calls);
	for (size_t thread = 0; thread < profile->rec->threads.count; thread++)
		free(calls.callee_ns[thread].items);
	free(calls.callee_ns);
	array_sort(&calls.list, by_lane_then_start);
	const struct page_call *list = calls.list.items;
	size_t count = calls.list.count;
	for (size_t i = 0; i < count; i++)
		page->code->is_function_used[list[i].label] = true;
	size_t threads = 0;
	PACK_COLUMN(data->numbers, "callThreads", count, (threads += starts_thread(list, i)) - 1);
	PACK_COLUMN(data->numbers, "callDepths", count, list[i].depth);
	PACK_COLUMN(data->numbers, "callLabels", count, list[i].label);
	PACK_COLUMN(data->numbers, "callGaps", count,
		    list[i].start_ns - (starts_thread(list, i) ? 0 : list[i - 1].start_ns));
	PACK_COLUMN(data->numbers, "callLengths", count, list[i].length_ns);
	json_open_object(data->facts, "calls");
	add_threads(&calls, data->facts);
	json_put_count(data->facts, "leftOut", calls.seen - count);
	json_put_count(data->facts, "leftOutNs", time_left_out(&calls));
	json_put_count(data->facts, "leastNs", calls.least_ns);
	json_close(data->facts);
	free(calls.list.items);
	return err;
}
