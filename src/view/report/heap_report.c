#include "view/report/heap_report.h"

#include <inttypes.h>

#include "analysis/profile/summary.h"
#include "base/text.h"
#include "view/report/heap_columns.h"

enum {
	CHART_ROWS = 6,
	CHART_COLUMNS = 60,
	AXIS_WIDTH = 11,
	MAX_TEXT_STAGES = 40,
	STACK_INDENT = 9
};

struct stack_row {
	uint32_t stack;
	uint64_t order, second_order;
	struct heap_amount amounts[MEASURE_COUNT];
	struct heap_typical typical;
};

struct stack_rows {
	struct stack_row *items;
	size_t count, capacity;
};

struct label_list {
	const struct label **items;
	size_t count, capacity;
};

// Innermost first, with inlined functions. With a depth, the list also ends at main().
static void list_frames(const struct heap_view *view, uint32_t stack, size_t depth,
			struct label_list *out)
{
	const struct recording *rec = view->report->profile->rec;
	const struct labels *labels = &view->report->labels;
	out->count = 0;
	for (; stack >= STACK_END_COUNT; stack = rec->stacks.items[stack].parent)
		for (uint32_t frame = rec->location_frames.items[rec->stacks.items[stack].location];
		     frame; frame = rec->frames.items[frame].inlined_into) {
			const struct label *label = &labels->list.items[labels->of_frame[frame]];
			array_push(out, label);
			if (depth && (out->count == depth || text_equal(label->name, "main")))
				return;
		}
	if (stack != STACK_COMPLETE)
		array_push(out, &labels->list.items[label_of_stack_end(stack)]);
}

static int by_order(const void *left, const void *right)
{
	const struct stack_row *a = left, *b = right;
	return COMPARE(b->order, a->order)
		       ?: COMPARE(b->second_order, a->second_order)
				  ?: COMPARE(a->stack, b->stack);
}

// For each label, a number that it shares with those that this format prints alike.
static uint32_t *number_labels(const struct labels *labels, enum report_format format)
{
	uint32_t *numbers = must_zalloc(labels->list.count, sizeof(*numbers));
	AUTO(intern_release) struct intern_table printed = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	for (size_t i = 0; i < labels->list.count; i++) {
		const struct label *label = &labels->list.items[i];
		text.count = 0;
		buffer_add_text(&text, label->name);
		if (format != FORMAT_CSV)
			buffer_format(&text, "\n%s\n%u",
				      format == FORMAT_TEXT && !label->line ? label->module
									    : label->file,
				      label->line);
		numbers[i] = intern_bytes(&printed, text.items, text.count);
	}
	return numbers;
}

// Stacks that print alike are one row.
static void list_stacks(const struct heap_view *view, enum report_format format,
			struct stack_rows *rows)
{
	const struct heap *heap = view->heap;
	const struct labels *labels = &view->report->labels;
	AUTO_FREE uint32_t *numbers = number_labels(labels, format);
	AUTO_FREE uint32_t *row_of = must_zalloc(heap->sites.count, sizeof(*row_of));
	AUTO(intern_release) struct intern_table printed = { 0 };
	AUTO(map_release) struct map index_of = { 0 };
	AUTO_ARRAY struct label_list frames = { 0 };
	AUTO_ARRAY ARRAY(uint32_t) key = { 0 };
	array_reserve(rows, 1);
	array_for_each (site, &heap->sites) {
		list_frames(view, site->stack, format == FORMAT_TEXT ? view->depth : 0, &frames);
		array_reserve(&key, frames.count);
		for (size_t i = 0; i < frames.count; i++)
			key.items[i] = numbers[frames.items[i] - labels->list.items];
		uint32_t *index =
			map_slot(&index_of, intern_bytes(&printed, key.items,
							 frames.count * sizeof(*key.items)));
		if (!*index)
			*index = array_push(rows, (struct stack_row){ site->stack }) + 1;
		struct stack_row *row = &rows->items[row_of[site - heap->sites.items] = *index - 1];
		for (size_t measure = 0; measure < MEASURE_COUNT; measure++) {
			row->amounts[measure].bytes += site->amounts[measure].bytes;
			row->amounts[measure].blocks += site->amounts[measure].blocks;
		}
	}
	AUTO_FREE struct heap_typical *typical = heap_typical_of(heap, row_of, rows->count);
	size_t kept = 0;
	array_for_each (row, rows) {
		struct heap_amount amount = row->amounts[view->measure];
		row->typical = typical[row - rows->items];
		row->order = heap_amount_in(amount, heap->unit);
		row->second_order = heap->unit == HEAP_BYTES ? amount.blocks : amount.bytes;
		if (amount.blocks || format != FORMAT_TEXT)
			rows->items[kept++] = *row;
	}
	rows->count = kept;
	array_sort(rows, by_order);
}

static void add_right(struct buffer *out, size_t width, void (*add)(struct buffer *, uint64_t),
		      uint64_t value)
{
	AUTO_BUFFER struct buffer text = { 0 };
	add(&text, value);
	buffer_repeat(out, ' ', width - MIN(width, text_width(buffer_text(&text))));
	buffer_add_text(out, buffer_text(&text));
}

static void add_chart(const struct heap *heap, const struct terminal *terminal, struct buffer *out)
{
	static const char *const eighths[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	size_t width = terminal->width && terminal->width < AXIS_WIDTH + 2 + CHART_COLUMNS
			       ? CHART_COLUMNS / 3
			       : CHART_COLUMNS;
	uint64_t columns[CHART_COLUMNS] = { 0 };
	uint64_t peak = 0;
	for (size_t i = 0; i < HEAP_TIMELINE_POINTS; i++) {
		uint64_t *column = &columns[i * width / HEAP_TIMELINE_POINTS];
		*column = MAX(*column, heap->timeline[i]);
		peak = MAX(peak, *column);
	}
	if (!peak)
		return;
	buffer_format(out, "\n%sHeap in use%s\n", terminal->bold, terminal->plain);
	for (size_t row = CHART_ROWS; row--;) {
		if (row == CHART_ROWS - 1)
			add_right(out, AXIS_WIDTH, text_add_bytes, peak);
		else
			buffer_repeat(out, ' ', AXIS_WIDTH);
		buffer_add_text(out, row == CHART_ROWS - 1 ? " ┤" : " │");
		for (size_t i = 0; i < width; i++) {
			uint64_t height =
				((unsigned __int128)columns[i] * CHART_ROWS * 8 + peak - 1) / peak;
			buffer_add_text(out, eighths[MIN(height - MIN(height, row * 8), 8)]);
		}
		while (out->items[out->count - 1] == ' ')
			out->count--;
		buffer_add_char(out, '\n');
	}
	buffer_format(out, "%*s0", AXIS_WIDTH + 2, "");
	add_right(out, width - 1, text_add_duration, heap->point_ns * HEAP_TIMELINE_POINTS);
	buffer_add_char(out, '\n');
}

static void add_stages(const struct heap *heap, const struct terminal *terminal, struct buffer *out)
{
	if (!heap->milestone)
		return;
	AUTO_FREE char *title = string_format(
		"Each call of %s starts a stage. A stage retains the blocks that it allocates and does not release.",
		heap->milestone);
	buffer_add_char(out, '\n');
	terminal_add_paragraph(terminal, out, "", "", 0, title);
	buffer_format(out, "%s%7s%11s%13s%13s%13s%13s%s\n", terminal->bold, "Stage", "Start",
		      "Allocated", "Retained", "Leaked", "Heap at end", terminal->plain);
	size_t count = heap->stages.count;
	for (size_t i = 0; i < count; i++) {
		if (count > MAX_TEXT_STAGES && i == MAX_TEXT_STAGES / 2) {
			buffer_format(out, "%zu more are in --format json\n",
				      count - MAX_TEXT_STAGES);
			i = count - MAX_TEXT_STAGES / 2;
		}
		const struct heap_stage *stage = &heap->stages.items[i];
		buffer_format(out, "%7zu", i);
		add_right(out, 11, text_add_duration, stage->start_ns);
		add_right(out, 13, text_add_bytes, stage->amounts[MEASURE_ALLOCATED].bytes);
		add_right(out, 13, text_add_bytes, stage->amounts[MEASURE_RETAINED].bytes);
		add_right(out, 13, text_add_bytes, stage->amounts[MEASURE_LEAKED].bytes);
		add_right(out, 13, text_add_bytes, stage->end_bytes);
		buffer_add_char(out, '\n');
	}
}

static void add_frame_line(const struct label *label, const struct terminal *terminal,
			   struct buffer *out)
{
	enum { INDENT = 9, LEAST_ROOM = 20 };
	AUTO_FREE char *place =
		label->line ? string_format("%s:%u", path_base_name(label->file), label->line)
			    : string_copy(label->module);
	size_t room = terminal->width ? MAX(terminal->width, INDENT + 2 * LEAST_ROOM) - INDENT - 2
				      : SIZE_MAX;
	size_t place_room = MIN(text_width(place), room / 3);
	buffer_repeat(out, ' ', INDENT);
	text_add_fitted(out, label->name, room - place_room);
	buffer_format(out, "%s%s", *place ? "  " : "", terminal->dim);
	text_add_fitted(out, place, room / 3);
	buffer_format(out, "%s\n", terminal->plain);
}

static char *describe_typical(const struct stack_row *row, enum heap_measure measure)
{
	struct buffer text = { 0 };
	uint64_t allocated = row->amounts[MEASURE_ALLOCATED].blocks;
	if (!heap_typical_is_of_shown(measure) && allocated != row->amounts[measure].blocks) {
		buffer_add_text(&text, "of ");
		text_add_count(&text, allocated);
		buffer_add_text(&text, " allocated, ");
	}
	buffer_add_text(&text, "typically ");
	text_add_bytes(&text, row->typical.size);
	if (row->typical.has_lifetime) {
		buffer_add_text(&text, ", alive for ");
		heap_add_lifetime(&text, row->typical);
	}
	return buffer_take_text(&text);
}

static void add_stack_text(const struct heap_view *view, const struct stack_row *row,
			   const struct terminal *terminal, struct buffer *out)
{
	const struct heap *heap = view->heap;
	struct heap_amount amount = row->amounts[view->measure];
	buffer_format(
		out, "\n%s%7s  ", terminal->bold,
		percent_of(row->order, heap_amount_in(heap->totals[view->measure], heap->unit))
			.text);
	AUTO_BUFFER struct buffer amounts = { 0 };
	text_add_bytes(&amounts, amount.bytes);
	buffer_add_text(&amounts, " in ");
	summary_add_counted(&amounts, amount.blocks, "block", "blocks");
	if (view->measure == MEASURE_LEAKED && row->amounts[MEASURE_LOST].blocks) {
		buffer_add_text(&amounts, ", ");
		text_add_bytes(&amounts, row->amounts[MEASURE_LOST].bytes);
		buffer_add_text(&amounts, " lost");
	}
	AUTO_FREE char *typical = describe_typical(row, view->measure);
	size_t width = STACK_INDENT + text_width(buffer_text(&amounts)) + 2 + text_width(typical);
	bool fits = !terminal->width || width <= terminal->width;
	buffer_format(out, "%s%s%s", buffer_text(&amounts), terminal->plain, fits ? "  " : "\n");
	if (fits) {
		buffer_format(out, "%s%s%s\n", terminal->dim, typical, terminal->plain);
	} else {
		// The paragraph's empty label would end the colour.
		struct terminal dimmed = *terminal;
		dimmed.plain = "";
		terminal_add_paragraph(&dimmed, out, terminal->dim, "", STACK_INDENT, typical);
		buffer_add_text(out, terminal->plain);
	}
	AUTO_ARRAY struct label_list frames = { 0 };
	list_frames(view, row->stack, view->depth, &frames);
	array_for_each (label, &frames)
		add_frame_line(*label, terminal, out);
}

static void write_text(const struct heap_view *view, const struct stack_rows *rows, size_t listed,
		       struct output *out)
{
	struct terminal terminal = terminal_of(out->fd);
	report_write_head(view->report->profile, &terminal, out);
	add_chart(view->heap, &terminal, &out->pending);
	add_stages(view->heap, &terminal, &out->pending);
	if (!rows->count)
		buffer_add_text(&out->pending, "\nThere are no such blocks.\n");
	for (size_t i = 0; i < listed; i++) {
		add_stack_text(view, &rows->items[i], &terminal, &out->pending);
		output_spill(out);
	}
	if (listed < rows->count)
		buffer_format(&out->pending, "\n%s%zu more; --top 0 lists them%s\n", terminal.dim,
			      rows->count - listed, terminal.plain);
}

static void put_amount(const char *name, struct heap_amount amount, bool is_known,
		       struct json_writer *json)
{
	char key[32];
	snprintf(key, sizeof(key), "%s_bytes", name);
	json_put_count_if(json, key, is_known, amount.bytes);
	snprintf(key, sizeof(key), "%s_blocks", name);
	json_put_count_if(json, key, is_known, amount.blocks);
}

static void put_amounts(const struct heap *heap, const struct heap_amount *amounts,
			struct json_writer *json)
{
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		put_amount(heap_measure_names[i], amounts[i], heap_knows(heap, i), json);
}

static void put_course(const struct heap *heap, struct json_writer *json)
{
	json_break(json, 1);
	put_amounts(heap, heap->totals, json);
	put_amount("undecided", heap->undecided, true, json);
	put_amount("unchecked", heap->unchecked, true, json);
	json_put_count(json, "peak_ns", heap->peak_ns);
	json_break(json, 1);
	json_open_object(json, "timeline");
	json_put_count(json, "step_ns", heap->point_ns);
	JSON_PUT_ARRAY(json, "bytes", HEAP_TIMELINE_POINTS,
		       json_put_count(json, NULL, heap->timeline[i]));
	json_close(json);
	json_break(json, 1);
	json_open_array(json, "stages");
	array_for_each (stage, &heap->stages) {
		json_break(json, 2);
		json_open_object(json, NULL);
		json_put_count(json, "start_ns", stage->start_ns);
		json_put_count(json, "end_bytes", stage->end_bytes);
		put_amounts(heap, stage->amounts, json);
		json_close(json);
	}
	json_close(json);
}

static void write_json(const struct heap_view *view, const struct stack_rows *rows, size_t listed,
		       struct output *out)
{
	struct json_writer *json = &(struct json_writer){ &out->pending };
	AUTO_ARRAY struct label_list frames = { 0 };
	report_put_json_head(view->report, json);
	put_course(view->heap, json);
	const struct recording *rec = view->report->profile->rec;
	json_put_count_if(json, "peak_resident_bytes",
			  recording_fact(rec, FACT_PEAK_RESIDENT_BYTES),
			  recording_number(rec, FACT_PEAK_RESIDENT_BYTES));
	json_break(json, 1);
	json_open_array(json, "rows");
	for (size_t i = 0; i < listed; i++) {
		json_break(json, 2);
		json_open_object(json, NULL);
		put_amounts(view->heap, rows->items[i].amounts, json);
		struct heap_typical typical = rows->items[i].typical;
		json_put_count_if(json, "typical_size", typical.has_size, typical.size);
		json_put_count_if(json, "typical_lifetime_ns", typical.has_lifetime,
				  typical.lifetime_ns);
		json_put_count_if(json, "lifetime_is_bound", typical.has_lifetime,
				  typical.is_bound);
		json_open_array(json, "stack");
		list_frames(view, rows->items[i].stack, 0, &frames);
		array_for_each (label, &frames) {
			json_open_object(json, NULL);
			json_put_text(json, "name", (*label)->name);
			json_put_text(json, "file", (*label)->file);
			json_put_count(json, "line", (*label)->line);
			json_close(json);
		}
		json_close(json);
		json_close(json);
		output_spill(out);
	}
	json_close(json);
	json_end(json);
}

static void add_csv_cell(struct buffer *out, uint64_t value, bool is_known)
{
	buffer_add_char(out, ',');
	if (is_known)
		buffer_add_decimal(out, value);
}

static void write_csv(const struct heap_view *view, const struct stack_rows *rows, size_t listed,
		      struct output *out)
{
	struct buffer *text = &out->pending;
	AUTO_ARRAY struct label_list frames = { 0 };
	AUTO_BUFFER struct buffer stack = { 0 };
	for (size_t i = 0; i <= MEASURE_RETAINED; i++)
		buffer_format(text, "%s_bytes,%s_blocks,", heap_measure_names[i],
			      heap_measure_names[i]);
	buffer_add_text(text, "stack,temporary_bytes,temporary_blocks,lost_bytes,lost_blocks,"
			      "typical_size,typical_lifetime_ns,lifetime_is_bound\n");
	for (const struct stack_row *row = rows->items; row && row < rows->items + listed; row++) {
		for (size_t i = 0; i <= MEASURE_RETAINED; i++)
			buffer_format(text, "%" PRIu64 ",%" PRIu64 ",", row->amounts[i].bytes,
				      row->amounts[i].blocks);
		list_frames(view, row->stack, 0, &frames);
		stack.count = 0;
		while (frames.count--)
			buffer_format(&stack, "%s%s", stack.count ? ";" : "",
				      frames.items[frames.count]->name);
		text_add_csv(text, buffer_text(&stack));
		for (size_t i = MEASURE_TEMPORARY; i < MEASURE_COUNT; i++) {
			add_csv_cell(text, row->amounts[i].bytes, heap_knows(view->heap, i));
			add_csv_cell(text, row->amounts[i].blocks, heap_knows(view->heap, i));
		}
		add_csv_cell(text, row->typical.size, row->typical.has_size);
		add_csv_cell(text, row->typical.lifetime_ns, row->typical.has_lifetime);
		add_csv_cell(text, row->typical.is_bound, row->typical.has_lifetime);
		buffer_add_char(text, '\n');
		output_spill(out);
	}
}

void heap_write(const struct heap_view *view, enum report_format format, struct output *out)
{
	AUTO_ARRAY struct stack_rows rows = { 0 };
	list_stacks(view, format, &rows);
	size_t listed = view->top ? MIN(view->top, rows.count) : rows.count;
	if (format == FORMAT_JSON)
		write_json(view, &rows, listed, out);
	else if (format == FORMAT_CSV)
		write_csv(view, &rows, listed, out);
	else
		write_text(view, &rows, listed, out);
}
