// Folded stacks: "root;caller;leaf COST" on each line.
#include <math.h>

#include "import/lines.h"
#include "recording/stack_builder.h"
#include "recording/writer.h"

// Rounding may move this share of the total. Past it, counts are read in a smaller unit.
#define MAX_ROUNDING 0.01

struct cost {
	uint64_t whole; // UINT64_MAX if it is too large
	double fraction;
};

struct folded_line {
	uint32_t stack;
	struct cost cost;
};

struct folded {
	struct recording *rec;
	struct stack_builder builder;
	struct map function_of; // by name
	ARRAY(struct location) frames;
	ARRAY(struct folded_line) lines;
	bool has_two_costs;
	struct stray_lines stray;
};

// Digits, perhaps with a point and an exponent, as scripts print floating-point numbers.
static bool read_cost(struct lines number, struct cost *cost)
{
	size_t size = number.end - number.at;
	*cost = (struct cost){ 0 };
	if (strspn(number.at, "0123456789") == size) {
		cost->whole = lines_take_number(&number, &cost->whole) ? cost->whole : UINT64_MAX;
		return size;
	}
	if (strspn(number.at, "0123456789.eE+-") != size || strchr("+-", *number.at))
		return false;
	char *end;
	long double value = strtold(number.at, &end);
	cost->whole = value < 0x1p63L ? (uint64_t)value : UINT64_MAX;
	cost->fraction = value < 0x1p63L ? (double)(value - (long double)cost->whole) : 0;
	return end == number.end;
}

// Takes the cost off the end of the line, so that only the frames remain as the current line.
static bool take_cost(struct lines *lines, struct cost *cost)
{
	struct lines number = *lines;
	for (number.at = lines->end; number.at > lines->at && !isblank((uint8_t)number.at[-1]);)
		number.at--;
	for (lines->end = number.at; lines->end > lines->at && isblank((uint8_t)lines->end[-1]);)
		lines->end--;
	return lines->end > lines->at && read_cost(number, cost) &&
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

// Prose may have lines that end with a number too. So at least half of the lines must, and among
// them the very first or one with a semicolon.
bool folded_recognizes(const struct import_source *source)
{
	size_t stacks = 0;
	size_t others = 0;
	bool is_telling = false;
	for (struct lines lines = lines_of(source); lines_next(&lines);) {
		if (*lines.at == '#')
			continue;
		bool is_stack = is_long_stack(&lines) || take_cost(&lines, &(struct cost){ 0 });
		is_telling |= is_stack && (!others || memchr(lines.at, ';', lines.end - lines.at));
		stacks += is_stack;
		others += !is_stack;
	}
	return is_telling && stacks >= others;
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

// A diff of two files gives each stack its cost before and after.
static bool every_line_has_two_costs(const struct import_source *source)
{
	struct cost cost;
	for (struct lines lines = lines_of(source); lines_next(&lines);)
		if (*lines.at != '#' && take_cost(&lines, &cost) && !take_cost(&lines, &cost))
			return false;
	return true;
}

static struct error *read_lines(struct folded *folded, const struct import_source *source)
{
	uint64_t total = 0;
	folded->has_two_costs = every_line_has_two_costs(source);
	for (struct lines lines = lines_of(source); lines_next(&lines);) {
		struct cost cost;
		if (*lines.at == '#')
			continue;
		if (!take_cost(&lines, &cost)) {
			stray_lines_add(&folded->stray, &lines);
			continue;
		}
		uint64_t rounded_up = cost.whole + (cost.fraction > 0);
		if (rounded_up > INT64_MAX - total)
			return error_advise(error_new("%s: line %zu brings the total past 2^63",
						      source->path, lines.number),
					    "give the counts in a larger unit");
		total += rounded_up;
		if (folded->has_two_costs)
			take_cost(&lines, &(struct cost){ 0 });
		array_push(&folded->lines,
			   (struct folded_line){ add_stack(folded, lines.at, lines.end), cost });
	}
	return NULL;
}

static uint64_t scaled(struct cost cost, uint64_t scale)
{
	return cost.whole * scale + (uint64_t)llround(cost.fraction * (double)scale);
}

// Costs are whole numbers. Returns what the file's are multiplied by before they are rounded.
static uint64_t choose_scale(const struct folded *folded)
{
	static const char *const units[] = { NULL, "thousandths", "millionths", "billionths" };
	uint64_t scale = 1;
	for (size_t i = 0;; i++, scale *= 1000) {
		double total = 0;
		double moved = 0;
		array_for_each (line, &folded->lines) {
			double fraction = line->cost.fraction * (double)scale;
			total += (double)line->cost.whole * (double)scale + fraction;
			moved += fabs(fraction - round(fraction));
		}
		if (moved > total * MAX_ROUNDING && i + 1 < COUNT_OF(units))
			continue;
		if (i) {
			recording_add_fact(folded->rec, FACT_UNIT, units[i]);
			recording_add_note(
				folded->rec,
				"The file's counts have fractions, so they are shown in %s.",
				units[i]);
		} else if (moved > 0) {
			recording_add_note(
				folded->rec,
				"The file's counts are rounded to whole numbers, which moves %.2g%% of the total.",
				100 * moved / total);
		}
		return scale;
	}
}

static struct error *write_recording(struct folded *folded, const char *path, struct output *out)
{
	struct recording *rec = folded->rec;
	recording_add_fact(rec, FACT_KIND, "sample");
	recording_add_fact(rec, FACT_METRIC, "samples");
	recording_add_fact(rec, FACT_ARGUMENT, path_base_name(path));
	recording_set_number(rec, FACT_TIMELESS, 1);
	if (folded->has_two_costs)
		recording_add_note(
			rec, "Every line ends with two numbers, as in a diff of folded stacks. "
			     "The second is taken as the cost.");
	stray_lines_note(&folded->stray, rec, path, "a stack with a count, like 'main;parse 12'");
	uint64_t scale = choose_scale(folded);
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
				 (uint64_t[]){ 0, thread, line->stack, scaled(line->cost, scale) });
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
