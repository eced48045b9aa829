#include "view/tui/pane.h"

#include "base/text.h"
#include "view/report/terminal.h"

enum {
	WHEEL_ROWS = 3,
	SCROLL_MARGIN = 2,
	MODULE_COLUMNS = 18,
	LEAST_NAME_COLUMNS = 44,
	LABEL_COLUMNS = 9
};

const struct tree *show_tree(struct show *show)
{
	if (!show->tree.nodes.count)
		tree_without_wrappers(show->profile, &show->labels, &show->wrappers, &show->tree);
	return &show->tree;
}

void show_put_tree_caveats(const struct show *show, size_t row)
{
	AUTO_FREE char *error = summary_tree_error(show->profile);
	AUTO_BUFFER struct buffer line = { 0 };
	if (error)
		buffer_format(&line, "The tree is %.*s. ", (int)strcspn(error, ";"), error);
	buffer_add_text(&line, show->wrappers.is_left_out ? WRAPPERS_CAVEAT : summary_tree_caveat(show->profile) ?: "");
	screen_put_sentence(row, STYLE_DIM, buffer_text(&line));
}

size_t scroller_fit(struct scroller *scroller, size_t count, struct area area)
{
	size_t height = MAX(area.height, 1);
	size_t margin = MIN((height - 1) / 2, (size_t)SCROLL_MARGIN);
	scroller->count = count;
	scroller->area = area;
	scroller->at = MIN(scroller->at, MAX(count, 1) - 1);
	scroller->first = MIN(scroller->first, scroller->at - MIN(scroller->at, margin));
	if (scroller->at + margin >= scroller->first + height)
		scroller->first = scroller->at + margin + 1 - height;
	scroller->first = MIN(scroller->first, count - MIN(count, height));
	return MIN(count, scroller->first + area.height);
}

uint32_t scroller_press(struct scroller *scroller, struct press press)
{
	const struct {
		uint32_t up, down;
		size_t rows;
	} moves[] = {
		{ PRESS_UP, PRESS_DOWN, 1 },
		{ PRESS_WHEEL_UP, PRESS_WHEEL_DOWN, WHEEL_ROWS },
		{ PRESS_PAGE_UP, PRESS_PAGE_DOWN, scroller->area.height },
		{ PRESS_HOME, PRESS_END, scroller->count },
	};
	for (size_t i = 0; i < COUNT_OF(moves); i++) {
		if (press.key == moves[i].up)
			scroller->at -= MIN(scroller->at, moves[i].rows);
		else if (press.key == moves[i].down)
			scroller->at =
				MIN(scroller->at + moves[i].rows, MAX(scroller->count, 1) - 1);
		else
			continue;
		return PRESS_NONE;
	}
	size_t offset = press.row - scroller->area.top;
	if (press.key != PRESS_CLICK || offset >= scroller->area.height ||
	    scroller->first + offset >= scroller->count)
		return press.key;
	if (scroller->at == scroller->first + offset)
		return PRESS_ENTER;
	scroller->at = scroller->first + offset;
	return PRESS_NONE;
}

struct pen pen_at(size_t row, bool is_chosen)
{
	if (is_chosen)
		screen_fill(row, 0, SIZE_MAX, STYLE_CHOSEN);
	return (struct pen){ row, 0, is_chosen };
}

struct pen pen_in_list(const struct scroller *scroller, size_t index)
{
	return pen_at(scroller->area.top + index - scroller->first, index == scroller->at);
}

void pen_number(struct pen *pen, size_t width, enum style style, const char *text)
{
	screen_put_right(pen->row, pen->column, width, pen->is_chosen ? STYLE_CHOSEN : style, text);
	pen->column += width + (width > 0);
}

void pen_text(struct pen *pen, size_t width, enum style style, const char *text)
{
	screen_put(pen->row, pen->column, width, pen->is_chosen ? STYLE_CHOSEN : style, text);
	pen->column += width + (width > 0);
}

void pen_bar(struct pen *pen, size_t width, uint64_t part, uint64_t whole)
{
	static const char *const blocks[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	size_t eighths =
		whole ? (size_t)(8 * (double)width * (double)MIN(part, whole) / (double)whole + 0.5)
		      : 0;
	AUTO_BUFFER struct buffer bar = { 0 };
	for (; eighths; eighths -= MIN(eighths, 8))
		buffer_add_text(&bar, blocks[MIN(eighths, 8)]);
	// Draw the bar plain even in the chosen row: in reverse video it would read as its
	// opposite.
	screen_fill(pen->row, pen->column, width, STYLE_PLAIN);
	screen_put(pen->row, pen->column, width, STYLE_ACCENT, buffer_text(&bar));
	pen->column += width + (width > 0);
}

static size_t show_cost_width(const struct show *show)
{
	const struct kind *kind = show->profile->kind;
	AUTO_BUFFER struct buffer text = { 0 };
	text_add_count(&text, show->profile->total);
	return 1 +
	       (kind->cost_is_ns ? strlen("999.99 ms") : MAX(text.count, text_width(kind->title)));
}

size_t show_calls_width(const struct show *show)
{
	if (!show->profile->kind->has_calls)
		return 0;
	uint64_t most = 0;
	for (size_t label = 0; label < show->labels.list.count; label++)
		most = MAX(most, show->costs[label].calls);
	AUTO_BUFFER struct buffer text = { 0 };
	text_add_count(&text, most);
	return 1 + MAX(text.count, strlen("Calls"));
}

void pen_cost(struct pen *pen, const struct show *show, uint64_t cost)
{
	AUTO_BUFFER struct buffer text = { 0 };
	kind_add_cost(show->profile->kind, &text, cost);
	pen_number(pen, show_cost_width(show), STYLE_PLAIN, buffer_text(&text));
}

void pen_cost_title(struct pen *pen, const struct show *show)
{
	pen_number(pen, show_cost_width(show), STYLE_BOLD, show->profile->kind->title);
}

void pen_calls(struct pen *pen, size_t width, uint64_t calls, bool is_known)
{
	AUTO_BUFFER struct buffer text = { 0 };
	if (is_known)
		text_add_count(&text, calls);
	pen_number(pen, width, STYLE_PLAIN, buffer_text(&text));
}

void pen_name(struct pen *pen, size_t width, const struct show *show, uint32_t label,
	      const char *name)
{
	pen_text(pen, width, show->matches && show->matches[label] ? STYLE_HOT : STYLE_PLAIN, name);
}

void pen_function(struct pen *pen, const struct show *show, const struct label *label)
{
	size_t room = screen_columns() - MIN(screen_columns(), pen->column);
	size_t module = room > LEAST_NAME_COLUMNS + MODULE_COLUMNS ? MODULE_COLUMNS : 0;
	room -= module + (module > 0);
	if (label)
		pen_name(pen, room, show, label - show->labels.list.items, label->name);
	else
		pen_text(pen, room, STYLE_BOLD, "Function");
	pen_text(pen, module, label ? STYLE_DIM : STYLE_BOLD, label ? label->module : "Module");
}

void show_point_at(struct show *show, uint32_t id)
{
	const struct label *label = &show->labels.list.items[show->function = id];
	buffer_format(&show->status, "%s  %s", label->name, path_base_name(label->file));
	if (label->line)
		buffer_format(&show->status, ":%u", label->line);
	buffer_format(&show->status, "%s%s", *label->file ? "  " : "", label->module);
}

void show_wrap_summary(const struct show *show, struct string_list *out)
{
	const struct terminal plain = { MAX(screen_columns(), 2 * (size_t)LABEL_COLUMNS), "", "",
					"", "" };
	AUTO(summary_release) struct summary summary = { 0 };
	summary_make(show->profile, &summary);
	AUTO_BUFFER struct buffer text = { 0 };
	array_for_each (line, &summary) {
		AUTO_BUFFER struct buffer fitted = { 0 };
		text_add_fitted(&fitted, line->text,
				line == summary.items ? plain.width - LABEL_COLUMNS : SIZE_MAX);
		terminal_add_paragraph(&plain, &text, "", line->label, LABEL_COLUMNS,
				       buffer_text(&fitted));
	}
	for (char *rest = buffer_text(&text), *line; (line = strtok_r(rest, "\n", &rest));)
		array_push(out, string_copy(line));
}
