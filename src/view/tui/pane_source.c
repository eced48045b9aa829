// The source and the assembly of the current function.
#include "view/report/listing_formats.h"
#include "view/tui/pane.h"

enum { MAX_NOTES = 3 };

struct source {
	struct listing listing;
	uint32_t function;
	bool by_address;
	struct scroller scroller;
};

static uint64_t row_cost(const struct listing_row *row)
{
	return MAX(row->line ? row->line->cost.total : 0,
		   row->instruction ? row->instruction->cost : 0);
}

// It opens at the costliest row.
static void load(struct source *s, const struct show *show, size_t height)
{
	AUTO_FREE bool *wanted = must_zalloc(show->labels.list.count, sizeof(bool));
	wanted[s->function = show->function] = true;
	listing_release(&s->listing);
	listing_make(show->profile, &show->labels, wanted, &show->options->sources, s->by_address,
		     &s->listing);
	s->scroller.at = 0;
	for (size_t i = 0; i < s->listing.rows.count; i++)
		if (row_cost(&s->listing.rows.items[i]) >
		    row_cost(&s->listing.rows.items[s->scroller.at]))
			s->scroller.at = i;
	s->scroller.first = s->scroller.at - MIN(s->scroller.at, height / 3);
}

static void draw_row(const struct listing *listing, const struct listing_layout *layout,
		     const struct listing_row *row, struct pen pen)
{
	uint64_t own = row && row->instruction ? row->instruction->cost : 0;
	enum style left = row && row->line && row->line->cost.total >= layout->hot_line
				  ? STYLE_HOT
				  : STYLE_PLAIN;
	enum style right = own >= layout->hot_instruction ? STYLE_HOT
			   : own			  ? STYLE_PLAIN
							  : STYLE_DIM;
	if (!row || pen.is_chosen)
		left = right = row ? STYLE_CHOSEN : STYLE_BOLD;
	AUTO_BUFFER struct buffer text = { 0 };
	listing_add_source_side(listing, layout, row, &text);
	size_t used = screen_put(pen.row, 0, SIZE_MAX, left, buffer_text(&text));
	text.count = 0;
	listing_add_code_side(listing, layout, row, &text);
	screen_put(pen.row, used, SIZE_MAX, right, buffer_text(&text));
	if (layout->source && layout->address && !pen.is_chosen)
		screen_put(pen.row, used + 1, 1, STYLE_DIM, "│");
}

static void draw(struct show *show, void *state, struct area area)
{
	struct source *s = state;
	if (!s->listing.profile || s->function != show->function ||
	    s->by_address != s->listing.by_address)
		load(s, show, area.height);
	const struct listing *listing = &s->listing;
	size_t notes = MIN(listing->notes.count, MIN((size_t)MAX_NOTES, area.height / 3));
	for (size_t i = 0; i < notes; i++)
		screen_put_sentence(area.top + i, STYLE_ACCENT, listing->notes.items[i]);
	size_t used = MAX(notes, 1) + 1;
	struct listing_layout layout = listing_lay_out(listing, screen_columns());
	draw_row(listing, &layout, NULL, pen_at(area.top + used - 1, false));
	size_t end = scroller_fit(&s->scroller, listing->rows.count,
				  (struct area){ area.top + used, area.height - used });
	for (size_t i = s->scroller.first; i < end; i++)
		draw_row(listing, &layout, &listing->rows.items[i], pen_in_list(&s->scroller, i));
	show_point_at(show, s->function);
}

static bool is_wanted(const struct listing_row *row, const char *search)
{
	if (!*search)
		return row_cost(row);
	return (row->line && strcasestr(row->line->text, search)) ||
	       (row->instruction && strcasestr(row->instruction->text ?: "", search));
}

static void press(struct show *show, void *state, struct press press)
{
	struct source *s = state;
	uint32_t key = scroller_press(&s->scroller, press);
	s->by_address ^= key == 's';
	if (key == PRESS_BACK || key == PRESS_LEFT || key == PRESS_ESCAPE)
		show->pane = &functions_pane;
	for (size_t i = 1; key == 'n' && i <= s->listing.rows.count; i++) {
		size_t at = (s->scroller.at + i) % s->listing.rows.count;
		if (is_wanted(&s->listing.rows.items[at], buffer_text(&show->search))) {
			s->scroller.at = at;
			return;
		}
	}
}

static void release(void *state)
{
	listing_release(&((struct source *)state)->listing);
}

const struct pane source_pane = {
	"Source", "s by line or address  n next cost  ← back", sizeof(struct source), draw, press,
	release
};
