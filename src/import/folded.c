// Folded stacks: "root;caller;leaf COST" on each line.
#include "import/lines.h"
#include "recording/stack_builder.h"
#include "recording/writer.h"

struct folded_line {
	uint32_t stack;
	uint64_t cost;
};

struct folded {
	struct recording *rec;
	struct stack_builder builder;
	struct map function_of; // by name
	ARRAY(struct location) frames;
	ARRAY(struct folded_line) lines;
	bool some_have_one_cost;
};

// Takes the cost off the end of the line, so that only the frames remain as the current line.
static bool take_cost(struct lines *lines, uint64_t *cost)
{
	struct lines number = *lines;
	for (number.at = lines->end; number.at > lines->at && isdigit((uint8_t)number.at[-1]);)
		number.at--;
	for (lines->end = number.at; lines->end > lines->at && isblank((uint8_t)lines->end[-1]);)
		lines->end--;
	return lines->end < number.at && lines_take_number(&number, cost) &&
	       !memchr(lines->at, 0, lines->end - lines->at);
}

// Whether the line looks like a stack so deep that its cost lies beyond the head of the file, which
// is all that recognition sees.
static bool is_long_stack(const struct lines *lines)
{
	size_t size = lines->end - lines->at;
	return size > IMPORT_HEAD_SIZE / 2 && lines->next > lines->file_end &&
	       memchr(lines->at, ';', size) && !memchr(lines->at, 0, size);
}

bool folded_recognizes(const struct import_source *source)
{
	struct lines lines = lines_of(source);
	while (lines_next(&lines))
		if (*lines.at != '#')
			return is_long_stack(&lines) || take_cost(&lines, &(uint64_t){ 0 });
	return false;
}

// A function has no address, so its number stands for one.
static struct location location_named(struct folded *folded, text_id name)
{
	uint32_t *function = map_slot(&folded->function_of, name);
	if (!*function)
		*function =
			array_push(&folded->rec->functions, (struct function){ .symbol = name });
	return (struct location){ 0, *function };
}

static uint32_t add_stack(struct folded *folded, const char *start, const char *end)
{
	uint32_t root = STACK_COMPLETE;
	folded->frames.count = 0;
	while (end > start) {
		const char *separator = memrchr(start, ';', end - start);
		const char *first = separator ? separator + 1 : start;
		text_id name = intern_bytes(&folded->rec->strings, first, end - first);
		const char *text = recording_text(folded->rec, name);
		if (!separator && text_equal(text, "[cut stack]"))
			root = STACK_END_COUNT - 1;
		else if (!separator && text_equal(text, "[inferred stack]"))
			root = STACK_INFERRED;
		else if (name)
			array_push(&folded->frames, location_named(folded, name));
		end = separator ?: start;
	}
	return stack_builder_add(&folded->builder, root, folded->frames.items,
				 folded->frames.count);
}

static struct error *read_lines(struct folded *folded, const struct import_source *source)
{
	uint64_t total = 0;
	for (struct lines lines = lines_of(source); lines_next(&lines);) {
		uint64_t cost;
		if (*lines.at == '#')
			continue;
		if (!take_cost(&lines, &cost) || cost > INT64_MAX - total)
			return error_advise(
				error_new("%s: line %zu is no folded stack", source->path,
					  lines.number),
				"each line must be like 'main;parse 12', with whole counts that add up to less than 2^63");
		total += cost;
		struct lines frames = lines;
		folded->some_have_one_cost =
			folded->some_have_one_cost || !take_cost(&frames, &(uint64_t){ 0 });
		array_push(&folded->lines,
			   (struct folded_line){ add_stack(folded, lines.at, lines.end), cost });
	}
	return NULL;
}

static struct error *write_recording(struct folded *folded, const char *path, struct output *out)
{
	struct recording *rec = folded->rec;
	recording_add_fact(rec, FACT_KIND, "sample");
	recording_add_fact(rec, FACT_METRIC, "samples");
	recording_add_fact(rec, FACT_ARGUMENT, path_base_name(path));
	recording_set_number(rec, FACT_TIMELESS, 1);
	if (!folded->some_have_one_cost)
		recording_add_note(
			rec, "Every line ends with two numbers, as in a diff of folded stacks. "
			     "The last is taken as the cost, and the other as part of a name.");
	text_id name = recording_intern(rec, "all");
	uint32_t process = array_push(&rec->processes, (struct process){ .pid = 1, .name = name });
	uint32_t thread = array_push(&rec->threads, (struct thread){ 1, process, name });
	import_name_functions(rec);
	for (size_t id = 1; id < rec->locations.count; id++) {
		uint32_t frame = array_push(&rec->frames,
					    (struct frame){ rec->locations.items[id].address });
		array_push(&rec->location_frames, frame);
		rec->locations.items[id].address = 0;
	}
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	array_for_each (line, &folded->lines)
		writer_add_event(writer, STREAM_SAMPLES,
				 (uint64_t[]){ 0, thread, line->stack, line->cost });
	return writer_finish(writer);
}

struct error *folded_read(const struct import_source *source, struct recording *rec,
			  struct output *out)
{
	struct folded folded = { rec, { rec } };
	struct error *err =
		read_lines(&folded, source) ?: write_recording(&folded, source->path, out);
	stack_builder_release(&folded.builder);
	map_release(&folded.function_of);
	free(folded.frames.items);
	free(folded.lines.items);
	return err;
}
