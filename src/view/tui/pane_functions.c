// The summary, and the table of functions.
#include <ctype.h>

#include "analysis/profile/metrics.h"
#include "analysis/profile/ratios.h"
#include "base/text.h"
#include "view/tui/pane.h"

enum { LEAST_NAME_COLUMNS = 27, LABEL_COLUMNS = 9 };
enum fixed_column { SELF, TOTAL, FIXED_COLUMNS };

// A column after the cost: calls, a ratio or a metric.
struct further_column {
	char *title;
	uint64_t *values, *wholes; // by label; a ratio has both
	struct ratio ratio;
	size_t width;
	size_t start; // on the screen, or 0 if there was no room
};

struct functions {
	const struct show *show;
	ARRAY(struct further_column) further;
	ARRAY(uint32_t) all, rows; // labels in their order; and those that match the search
	size_t order;		   // a fixed column, or after those a further one
	size_t title_row;
	struct scroller scroller;
};

static void add_column(struct functions *f, const char *title, struct further_column column)
{
	uint64_t most = 0;
	for (size_t label = 0; !column.wholes && label < f->show->labels.list.count; label++)
		most = MAX(most, column.values[label]);
	AUTO_BUFFER struct buffer text = { 0 };
	text_add_count(&text, most);
	column.title = string_copy(title);
	column.title[0] = (char)toupper((uint8_t)title[0]);
	column.width = 1 + MAX(column.wholes ? strlen("100.0%") : text.count, text_width(title));
	array_push(&f->further, column);
}

static uint64_t *metric_by_label(const struct show *show, size_t metric)
{
	return sum_by_label(show->profile->rec, &show->labels,
			    show->profile->metrics.items[metric].by_location);
}

static void add_columns(struct functions *f)
{
	const struct show *show = f->show;
	size_t count = show->labels.list.count;
	if (show->profile->kind->has_calls) {
		uint64_t *calls = must_zalloc(count, sizeof(*calls));
		for (size_t label = 0; label < count; label++)
			calls[label] = show->costs[label].calls;
		add_column(f, "Calls", (struct further_column){ .values = calls });
	}
	if (label_costs_have_partly_inlined(show->costs, &show->labels)) {
		uint64_t *parts = must_zalloc(count, sizeof(*parts));
		for (size_t label = 0; label < count; label++)
			if (show->costs[label].is_partly_inlined)
				parts[label] = show->costs[label].self_in_calls;
		add_column(f, "Self in calls", (struct further_column){ .values = parts });
	}
	struct ratios ratios = ratios_of(show->profile);
	for (const struct ratio *ratio = ratios.items; ratio < ratios.items + ratios.count;
	     ratio++) {
		struct further_column column = { NULL, metric_by_label(show, ratio->part),
						 metric_by_label(show, ratio->whole), *ratio };
		for (size_t label = 0; label < count; label++)
			column.wholes[label] = show->costs[label].self < LEAST_SAMPLES_FOR_RATIO
						       ? 0
						       : column.wholes[label];
		add_column(f, ratio->title, column);
	}
	for (size_t i = 0; i < show->profile->metrics.count; i++)
		if (show->profile->metrics.items[i].total)
			add_column(f, show->profile->metrics.items[i].name,
				   (struct further_column){ .values = metric_by_label(show, i) });
}

static double further_value(const struct further_column *column, uint32_t label)
{
	if (!column->wholes)
		return (double)column->values[label];
	return column->wholes[label] ? (double)column->values[label] / (double)column->wholes[label]
				     : -1;
}

static int by_order(const void *left, const void *right, void *context)
{
	const struct functions *f = context;
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	const struct label_cost *costs = f->show->costs;
	int order = f->order == TOTAL ? COMPARE(costs[b].total, costs[a].total) : 0;
	if (f->order >= FIXED_COLUMNS) {
		const struct further_column *column = &f->further.items[f->order - FIXED_COLUMNS];
		order = COMPARE(further_value(column, b), further_value(column, a));
	}
	return order ?: COMPARE(costs[b].self, costs[a].self) ?: COMPARE(costs[b].total, costs[a].total)
		?: strcmp(f->show->labels.list.items[a].name, f->show->labels.list.items[b].name);
}

static void sort_by(struct functions *f, size_t order)
{
	f->order = order % (FIXED_COLUMNS + f->further.count);
	f->scroller.at = 0;
	if (f->all.count)
		qsort_r(f->all.items, f->all.count, sizeof(uint32_t), by_order, f);
}

static void prepare(struct functions *f, const struct show *show)
{
	f->show = show;
	add_columns(f);
	for (uint32_t label = 0; label < show->labels.list.count; label++)
		if (show->costs[label].total || show->costs[label].calls)
			array_push(&f->all, label);
	sort_by(f, SELF);
}

// Returns the rows taken.
static size_t draw_summary(const struct show *show, struct area area)
{
	AUTO(string_list_release) struct string_list lines = { 0 };
	show_wrap_summary(show, &lines);
	size_t room = show->profile->total ? area.height * 2 / 5 : area.height - 2;
	size_t count = lines.count > room ? room - 1 : lines.count;
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *label = string_copy_n(
			lines.items[i], MIN(strlen(lines.items[i]), (size_t)LABEL_COLUMNS));
		screen_put(area.top + i, 0, LABEL_COLUMNS,
			   text_starts_with(label, "Note") ? STYLE_HOT : STYLE_DIM, label);
		screen_put(area.top + i, LABEL_COLUMNS, SIZE_MAX, STYLE_PLAIN,
			   lines.items[i] + strlen(label));
	}
	if (count < lines.count)
		screen_put(area.top + count++, LABEL_COLUMNS, SIZE_MAX, STYLE_HOT,
			   "More is under ?");
	return count + 1;
}

static size_t bar_width(void)
{
	return screen_columns() < 100 ? 4 : 10;
}

static void draw_title(struct pen *pen, size_t width, const char *title, bool is_order)
{
	AUTO_FREE char *text = string_format("%s%s", is_order ? "↓" : "", title);
	pen_number(pen, width, is_order ? STYLE_HOT : STYLE_BOLD, text);
}

// Columns that leave no room for names are left out, but never the one that orders the rows.
static void draw_titles(struct functions *f)
{
	struct pen pen = pen_at(f->title_row, false);
	draw_title(&pen, SHARE_COLUMNS, "Self", f->order == SELF);
	draw_title(&pen, SHARE_COLUMNS, "Total", f->order == TOTAL);
	pen.column += bar_width() + 1;
	pen_cost_title(&pen, f->show);
	size_t reserved = f->order >= FIXED_COLUMNS
				  ? f->further.items[f->order - FIXED_COLUMNS].width + 1
				  : 0;
	for (size_t i = 0; i < f->further.count; i++) {
		struct further_column *column = &f->further.items[i];
		bool is_order = f->order == FIXED_COLUMNS + i;
		reserved = is_order ? 0 : reserved;
		column->start =
			is_order || pen.column + column->width + reserved + LEAST_NAME_COLUMNS <
						screen_columns()
				? pen.column
				: 0;
		if (column->start)
			draw_title(&pen, column->width, column->title, is_order);
	}
	pen.column++;
	pen_function(&pen, f->show, NULL);
}

static void draw_row(const struct functions *f, struct pen pen, uint32_t label, uint64_t largest)
{
	const struct show *show = f->show;
	const struct label_cost *cost = &show->costs[label];
	uint64_t shown = f->order == TOTAL ? cost->total : cost->self;
	pen_number(&pen, SHARE_COLUMNS, STYLE_PLAIN,
		   percent_of(cost->self, show->profile->total).text);
	pen_number(&pen, SHARE_COLUMNS, STYLE_PLAIN, label_total_share(cost, show->profile).text);
	pen_bar(&pen, bar_width(), shown, largest);
	pen_cost(&pen, show, shown);
	array_for_each (column, &f->further) {
		AUTO_BUFFER struct buffer text = { 0 };
		if (column->wholes)
			ratio_add_text(&column->ratio, column->values[label], column->wholes[label],
				       &text);
		else if (column->values[label])
			text_add_count(&text, column->values[label]);
		pen_number(&pen, column->start ? column->width : 0, STYLE_PLAIN,
			   buffer_text(&text));
	}
	pen.column++;
	pen_function(&pen, show, &show->labels.list.items[label]);
}

static void draw(struct show *show, void *state, struct area area)
{
	struct functions *f = state;
	if (!f->show)
		prepare(f, show);
	size_t used = draw_summary(show, area);
	uint64_t largest = 0;
	size_t count_before = f->rows.count;
	f->rows.count = 0;
	array_for_each (label, &f->all) {
		largest = MAX(largest, f->order == TOTAL ? show->costs[*label].total
							 : show->costs[*label].self);
		if (!show->matches || show->matches[*label])
			array_push(&f->rows, *label);
	}
	f->scroller.at = f->rows.count == count_before ? f->scroller.at : 0;
	f->title_row = area.top + used;
	size_t end = scroller_fit(&f->scroller, f->rows.count,
				  (struct area){ f->title_row + 1, area.height - used - 1 });
	if (!f->rows.count) {
		screen_put(f->title_row, 0, SIZE_MAX, STYLE_PLAIN,
			   f->all.count ? "No function matches." : "The recording is empty.");
		return;
	}
	draw_titles(f);
	for (size_t i = f->scroller.first; i < end; i++)
		draw_row(f, pen_in_list(&f->scroller, i), f->rows.items[i], largest);
	show_point_at(show, f->rows.items[f->scroller.at]);
}

static void press(struct show *show, void *state, struct press press)
{
	struct functions *f = state;
	uint32_t key = scroller_press(&f->scroller, press);
	if (key == 's' || key == PRESS_RIGHT)
		sort_by(f, f->order + 1);
	else if (key == PRESS_LEFT)
		sort_by(f, f->order + FIXED_COLUMNS + f->further.count - 1);
	else if (key == PRESS_ENTER && f->rows.count)
		show->pane = &calls_pane;
	if (key != PRESS_CLICK || press.row != f->title_row)
		return;
	if (press.column < (size_t)FIXED_COLUMNS * (SHARE_COLUMNS + 1))
		sort_by(f, press.column / (SHARE_COLUMNS + 1));
	array_for_each (column, &f->further)
		if (column->start && press.column - column->start < column->width)
			sort_by(f, FIXED_COLUMNS + (column - f->further.items));
}

static void release(void *state)
{
	struct functions *f = state;
	array_for_each (column, &f->further) {
		free(column->title);
		free(column->values);
		free(column->wholes);
	}
	free(f->further.items);
	free(f->all.items);
	free(f->rows.items);
}

const struct pane functions_pane = { "Functions",
				     "Enter calls  a source  s sort  / search",
				     sizeof(struct functions),
				     draw,
				     press,
				     release };
