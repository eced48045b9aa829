#include "view/report/listing.h"

#include "analysis/profile/missing_names.h"
#include "recording/modelled.h"
#include "view/report/listing_code.h"

// Lines without code are shown if no more than this lie between two that have some.
enum { MAX_GAP = 24, CONTEXT_LINES = 1 };

void listing_add_metrics(const struct listing *listing, uint32_t location, uint64_t **metrics)
{
	size_t count = listing->profile->metrics.count;
	for (size_t i = 0; i < count; i++) {
		uint64_t value = listing->profile->metrics.items[i].by_location[location];
		if (value && !*metrics)
			*metrics = must_zalloc(count, sizeof(**metrics));
		if (value)
			(*metrics)[i] += value;
	}
}

static void add_line_metrics(struct listing *listing, struct map *index_of,
			     const struct labels *functions, const bool *wanted)
{
	const struct profile *profile = listing->profile;
	const struct recording *rec = profile->rec;
	for (uint32_t id = 1; id < rec->locations.count; id++) {
		uint32_t frame = rec->location_frames.items[id];
		uint64_t any = 0;
		for (size_t i = 0; wanted[functions->of_frame[frame]] && i < profile->metrics.count;
		     i++)
			any |= profile->metrics.items[i].by_location[id];
		if (!any)
			continue;
		const struct frame *at = &rec->frames.items[frame];
		uint32_t line =
			listing_line_at(listing, index_of, recording_text(rec, at->file), at->line);
		listing_add_metrics(listing, id, &listing->lines.items[line].metrics);
	}
	if (is_modelled(rec, FIRST_MODELLED_COLUMN - INSN_FIRST_METRIC))
		array_push(&listing->notes, string_copy("Misses are modelled, not measured."));
}

static void add_line_costs(struct listing *listing, struct map *index_of,
			   const struct labels *functions, const bool *wanted)
{
	const struct profile *profile = listing->profile;
	AUTO(labels_release) struct labels lines = { 0 };
	labels_make(profile->rec, BY_LINE, NAMES_READABLE, &lines);
	bool has_lines = !profile->lacks_lines && !profile->kind->cost_is_ns;
	AUTO_FREE struct label_cost *costs = has_lines ? label_costs_make(profile, &lines) : NULL;
	if (!has_lines)
		array_push(
			&listing->notes,
			string_copy("Only whole functions were measured, so no line has a cost."));
	for (size_t frame = 1; costs && frame < profile->rec->frames.count; frame++) {
		const struct label *label = &lines.list.items[lines.of_frame[frame]];
		struct label_cost *cost = &costs[lines.of_frame[frame]];
		if (!wanted[functions->of_frame[frame]] || !cost->total)
			continue;
		uint32_t index = listing_line_at(listing, index_of, label->file, label->line);
		struct label_cost *sum = &listing->lines.items[index].cost;
		// Two functions may share the line, and one may call the other.
		sum->is_bound |=
			cost->is_bound ||
			(sum->total && (sum->total > sum->self || cost->total > cost->self));
		sum->lacks_total = cost->lacks_total;
		sum->self += cost->self;
		sum->total = MIN(sum->total + cost->total, profile->total);
		cost->total = 0;
	}
}

static void note_source(struct listing *listing, const char *path, enum source_state state)
{
	static const char *const notes[] = {
		[SOURCE_MISSING] =
			"was not found; --source-dir or --source-map can say where it is",
		[SOURCE_CHANGED] =
			"has changed since the recording, so its lines may not match the costs",
		[SOURCE_UNCHECKED] = "may have changed: the recording holds no checksum of it",
	};
	if (*path && state != SOURCE_SAME)
		array_push(&listing->notes, string_format("%s %s.", path, notes[state]));
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void add_source(struct listing *listing, struct map *index_of,
		       const struct source_search *search, text_id file)
{
	const char *path = intern_get(&listing->names, file).bytes;
	AUTO(source_text_release) struct source_text source = { 0 };
	source_text_load(listing->profile->rec, search, path, &source);
	note_source(listing, path, source.state);
	AUTO_ARRAY ARRAY(uint32_t) numbers = { 0 };
	array_for_each (line, &listing->lines)
		if (line->file == file && line->number)
			array_push(&numbers, line->number);
	array_sort(&numbers, by_number);
	for (size_t i = 0; !listing->by_address && i < numbers.count; i++) {
		size_t number = numbers.items[i];
		bool is_near = i + 1 < numbers.count && numbers.items[i + 1] - number <= MAX_GAP;
		size_t last = is_near ? numbers.items[i + 1] : number + CONTEXT_LINES;
		for (size_t at = number - MIN(number - 1, (size_t)CONTEXT_LINES);
		     at <= MIN(last, source.lines.count); at++)
			listing_line_at(listing, index_of, path, at);
	}
	array_for_each (line, &listing->lines) {
		if (line->file != file)
			continue;
		struct buffer text = { 0 };
		source_text_add_line(&source, line->number, &text);
		line->text = buffer_take_text(&text);
	}
}

// Code without a line goes last.
static int by_source(const void *left, const void *right)
{
	const struct listing_row *a = left;
	const struct listing_row *b = right;
	return COMPARE(!a->line->number, !b->line->number) ?: COMPARE(a->line->file, b->line->file)
		?: COMPARE(a->line->number, b->line->number) ?: COMPARE((uintptr_t)a->instruction, (uintptr_t)b->instruction);
}

static void add_rows(struct listing *listing)
{
	AUTO_FREE bool *has_row = must_zalloc(listing->lines.count, sizeof(bool));
	array_for_each (instruction, &listing->instructions) {
		if (!instruction->has_address)
			continue;
		has_row[instruction->line] = true;
		array_push(&listing->rows,
			   (struct listing_row){ &listing->lines.items[instruction->line],
						 instruction });
	}
	for (size_t i = 0; i < listing->lines.count; i++)
		if (!has_row[i])
			array_push(&listing->rows,
				   (struct listing_row){ &listing->lines.items[i] });
	if (!listing->by_address)
		array_sort(&listing->rows, by_source);
	const struct listing_line *last = NULL;
	text_id file = 0;
	array_for_each (row, &listing->rows) {
		row->starts_file = row->line->file && row->line->file != file;
		file = row->line->file ?: file;
		const struct listing_line *line = row->line;
		row->line = line == last ? NULL : line;
		last = line;
	}
}

// Of the first wanted function.
static const char *module_path(const struct recording *rec, const struct labels *labels,
			       const bool *wanted)
{
	uint32_t module = 0;
	for (size_t id = 0; id < labels->list.count && !module; id++)
		if (wanted[id])
			module = rec->functions.items[labels->list.items[id].function].module;
	return recording_text(rec, rec->modules.items[module].path);
}

void listing_make(const struct profile *profile, const struct labels *labels, const bool *wanted,
		  const struct source_search *search, bool by_address, struct listing *out)
{
	*out = (struct listing){ profile, .by_address = by_address };
	AUTO(map_release) struct map line_index = { 0 };
	for (size_t id = 0; id < labels->list.count; id++)
		if (wanted[id] && labels->list.items[id].line)
			listing_line_at(out, &line_index, labels->list.items[id].file,
					labels->list.items[id].line);
	size_t declared = out->lines.count;
	add_line_costs(out, &line_index, labels, wanted);
	add_line_metrics(out, &line_index, labels, wanted);
	listing_add_code(out, &line_index, labels, wanted);
	for (text_id file = 0; file < intern_count(&out->names); file++)
		add_source(out, &line_index, search, file);
	if (!declared && intern_count(&out->names) == 1)
		array_push(&out->notes,
			   string_format("The recording has no source lines for this code. %s",
					 missing_lines_remedy(
						 module_path(profile->rec, labels, wanted))));
	add_rows(out);
}

void listing_release(struct listing *listing)
{
	array_for_each (line, &listing->lines) {
		free(line->text);
		free(line->metrics);
	}
	array_for_each (instruction, &listing->instructions) {
		free(instruction->text);
		free(instruction->remark);
		free(instruction->metrics);
	}
	free(listing->lines.items);
	free(listing->instructions.items);
	free(listing->rows.items);
	string_list_release(&listing->notes);
	intern_release(&listing->names);
}
