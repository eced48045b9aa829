// generate SAMPLES FILE: a large recording of 8 threads, with one distinct stack for every 5
// samples. Stacks are 20 to 60 calls deep, and every fourth call has an inlined frame.
#include "base/clock.h"
#include "recording/stack_builder.h"
#include "recording/writer.h"

enum { THREADS = 8, FUNCTIONS = 5000, LOCATIONS = 4 * FUNCTIONS, MIN_DEPTH = 20, MAX_DEPTH = 60 };

static unsigned seed = 1;

static uint32_t below(size_t limit)
{
	return rand_r(&seed) % limit;
}

static text_id numbered(struct recording *rec, const char *before, size_t number, const char *after)
{
	AUTO_FREE char *text = string_format("%s%zu%s", before, number, after);
	return recording_intern(rec, text);
}

static void add_program(struct recording *rec)
{
	array_push(&rec->modules,
		   (struct module){ MODULE_ELF, recording_intern(rec, "/bin/program") });
	array_push(&rec->processes, (struct process){ 100, 0, recording_intern(rec, "program") });
	for (size_t i = 0; i < THREADS; i++)
		array_push(&rec->threads,
			   (struct thread){ 100 + i, 1, numbered(rec, "worker-", i, "") });
	for (size_t i = 0; i < FUNCTIONS; i++) {
		text_id name = numbered(rec, "project::component::function_", i, "");
		text_id file = numbered(rec, "/src/file_", i / 20, ".c");
		array_push(&rec->functions,
			   (struct function){ 1, name, name, file, 10, 0x1000 + i * 256, 256 });
	}
}

static uint32_t add_frame(struct recording *rec, uint32_t function, uint32_t inlined_into)
{
	return array_push(&rec->frames,
			  (struct frame){ function, rec->functions.items[function].file,
					  10 + below(40), inlined_into });
}

static void add_names(struct recording *rec)
{
	for (size_t id = 1; id < rec->locations.count; id++) {
		uint32_t frame =
			add_frame(rec, 1 + (rec->locations.items[id].address - 0x1000) / 256, 0);
		array_push(&rec->location_frames,
			   id % 4 ? frame : add_frame(rec, 1 + below(FUNCTIONS), frame));
	}
}

// Each stack shares all but a few of its calls with an earlier one.
static uint32_t *add_stacks(struct recording *rec, size_t count)
{
	AUTO(stack_builder_release) struct stack_builder builder = stack_builder_init(rec);
	uint32_t *stacks = must_zalloc(count, sizeof(*stacks));
	AUTO_FREE uint32_t *depths = must_zalloc(count, sizeof(*depths));
	for (size_t i = 0; i < count; i++) {
		size_t model = i ? below(i) : 0;
		stacks[i] = stacks[model];
		depths[i] = depths[model];
		for (int drop = (int)below(4); depths[i] && (drop > 0 || depths[i] > MAX_DEPTH - 5);
		     depths[i]--, drop--)
			stacks[i] = rec->stacks.items[stacks[i]].parent;
		for (size_t depth = MAX(depths[i], MIN_DEPTH) + 1 + below(5); depths[i] < depth;
		     depths[i]++)
			stacks[i] = stack_builder_add(
				&builder, stacks[i],
				&(struct location){ 1, 0x1000 + below(LOCATIONS) * 64 }, 1);
	}
	return stacks;
}

int main(int count, char **words)
{
	size_t samples = count == 3 ? strtoul(words[1], NULL, 10) : 0;
	size_t stack_count = samples / 5;
	AUTO(output_drop) struct output *out = NULL;
	if (!stack_count || output_open(words[2], &out))
		return 2;
	AUTO(recording_drop) struct recording *rec = recording_new();
	recording_add_fact(rec, FACT_KIND, "sample");
	recording_add_fact(rec, FACT_METRIC, "samples");
	recording_add_fact(rec, FACT_ARGUMENT, "program");
	recording_set_number(rec, FACT_RATE_HZ, 1000);
	recording_set_number(rec, FACT_PERIOD_NS, NS_PER_MS);
	add_program(rec);
	AUTO_FREE uint32_t *stacks = add_stacks(rec, stack_count);
	add_names(rec);
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	for (size_t i = 0; i < samples; i++) {
		uint64_t time_ns = i / THREADS * NS_PER_MS + below(NS_PER_MS / 20);
		writer_add_event(
			writer, STREAM_SAMPLES,
			(uint64_t[]){ time_ns, 1 + i % THREADS, stacks[below(stack_count)], 1 });
	}
	return writer_finish(writer) || output_finish(out) ? 2 : 0;
}
