#include "view/tui/show.h"

#include "analysis/roofline/roofline.h"
#include "base/text.h"
#include "view/tui/pane.h"

enum { LEAST_ROWS = 8, LEAST_COLUMNS = 40, FRAME_ROWS = 3, MAX_SEARCH_SIZE = 200 };

// The help pane has no tab, and the loops pane has one only for a roofline.
static const struct pane *const panes[] = {
	&functions_pane, &calls_pane,	&top_down_pane, &bottom_up_pane, &flames_pane,
	&source_pane,	 &threads_pane, &loops_pane,	&help_pane,
};
enum { PANES = COUNT_OF(panes), TABS = PANES - 1 };

struct session {
	struct show show;
	void *states[PANES];
	const struct pane *before_help;
	struct profile *narrowed;
	char *narrowed_to; // the id of its thread
	uint32_t loaded_thread;
	size_t tab_count, tab_ends[TABS];
	bool is_typing, is_drawn;
};

static size_t pane_index(const struct pane *pane)
{
	size_t index = 0;
	while (index < PANES - 1 && panes[index] != pane)
		index++;
	return index;
}

static void unload(struct session *s)
{
	for (size_t i = 0; i < PANES; i++) {
		if (s->states[i] && panes[i]->release)
			panes[i]->release(s->states[i]);
		free(take(&s->states[i]));
	}
	tree_release(&s->show.tree);
	s->show.tree = (struct tree){ 0 };
	free(take(&s->show.costs));
	profile_free(take(&s->narrowed));
	free(take(&s->narrowed_to));
}

static struct error *load(struct session *s)
{
	struct show *show = &s->show;
	unload(s);
	s->loaded_thread = show->thread;
	if (show->thread) {
		struct filter filter = show->whole->filter;
		filter.threads = s->narrowed_to =
			string_format("%u", show->whole->rec->threads.items[show->thread].tid);
		struct error *err = profile_load(show->whole->file, &filter, &s->narrowed);
		if (err)
			return err;
	}
	show->profile = s->narrowed ?: show->whole;
	show->costs = label_costs_make(show->profile, &show->labels);
	for (size_t i = 0; i < PANES; i++)
		s->states[i] = must_zalloc(1, panes[i]->state_size);
	return NULL;
}

static void draw_tabs(struct session *s)
{
	size_t full_width = 0;
	for (size_t i = 0; i < s->tab_count; i++)
		full_width += strlen(panes[i]->title) + strlen(" 1  ");
	// Titles lose their padding first, and only then their words.
	bool is_tight = full_width > screen_columns();
	bool has_words = full_width - s->tab_count <= screen_columns();
	for (size_t i = 0, column = 0; i < s->tab_count; i++) {
		bool is_current = panes[i] == s->show.pane;
		AUTO_FREE char *title =
			string_format(is_tight ? "%zu %s " : " %zu %s ", i + 1,
				      is_current || has_words ? panes[i]->title : "");
		s->tab_ends[i] = column += screen_put(
			0, column, SIZE_MAX, is_current ? STYLE_CHOSEN : STYLE_PLAIN, title);
	}
}

static void draw_foot(struct session *s)
{
	struct show *show = &s->show;
	size_t last = screen_rows() - 1;
	screen_put(last - 1, 0, SIZE_MAX, STYLE_BOLD, buffer_text(&show->status));
	AUTO_BUFFER struct buffer state = { 0 };
	if (s->narrowed)
		buffer_format(&state, "thread %s  ", s->narrowed_to);
	if (s->is_typing || show->search.count)
		buffer_format(&state, "/%s%s  ", buffer_text(&show->search),
			      s->is_typing ? "█" : "");
	size_t column = screen_put(last, 0, screen_columns() / 2, STYLE_HOT, buffer_text(&state));
	size_t end = screen_columns() -
		     screen_put_right(last, 0, screen_columns(), STYLE_DIM, "  ? help  q quit");
	const char *hints = s->is_typing  ? "Enter keeps  Esc clears"
			    : s->is_drawn ? show->pane->hints
					  : "";
	if (column + text_width(hints) <= end)
		screen_put(last, column, end - column, STYLE_DIM, hints);
}

// Why the current view has nothing true to show, or NULL.
static const char *obstacle(const struct show *show)
{
	bool is_tree = show->pane == &top_down_pane || show->pane == &bottom_up_pane ||
		       show->pane == &flames_pane;
	if (show->profile->metric && show->profile->lacks_totals && show->pane == &calls_pane)
		return "Calls have no cost in this metric.";
	if (show->profile->lacks_totals && !show->profile->metric &&
	    (is_tree || show->pane == &calls_pane))
		return "This file has no calls.";
	return is_tree && show->profile->lacks_callers
		       ? "This recording has calls but no stacks: press c for the calls."
		       : NULL;
}

static void draw(struct session *s)
{
	screen_clear();
	s->show.status.count = 0;
	s->is_drawn = screen_rows() >= LEAST_ROWS && screen_columns() >= LEAST_COLUMNS;
	if (!s->is_drawn) {
		screen_put(0, 0, SIZE_MAX, STYLE_PLAIN, "Too small; q quits");
		return;
	}
	draw_tabs(s);
	s->is_drawn = !obstacle(&s->show);
	if (s->is_drawn)
		s->show.pane->draw(&s->show, s->states[pane_index(s->show.pane)],
				   (struct area){ 1, screen_rows() - FRAME_ROWS });
	else
		screen_put(2, 0, SIZE_MAX, STYLE_PLAIN, obstacle(&s->show));
	draw_foot(s);
}

static void press_in_pane(struct session *s, struct press press)
{
	if (s->is_drawn)
		s->show.pane->press(&s->show, s->states[pane_index(s->show.pane)], press);
}

static void find_matches(struct show *show)
{
	free(take(&show->matches));
	if (!show->search.count)
		return;
	show->matches = must_zalloc(show->labels.list.count, sizeof(bool));
	for (size_t label = 0; label < show->labels.list.count; label++)
		show->matches[label] =
			strcasestr(show->labels.list.items[label].name, buffer_text(&show->search));
}

static void type(struct session *s, uint32_t key)
{
	struct buffer *search = &s->show.search;
	s->is_typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
	if (key == PRESS_ENTER)
		press_in_pane(s, (struct press){ 'n' });
	else if (key == PRESS_ESCAPE)
		search->count = 0;
	else if (key >= ' ' && key < PRESS_UP && search->count < MAX_SEARCH_SIZE)
		utf8_add(search, key);
	while (key == PRESS_BACK && search->count &&
	       (search->items[--search->count] & 0xc0) == 0x80)
		continue;
	find_matches(&s->show);
}

static uint32_t without_vi_keys(uint32_t key)
{
	enum { CONTROL = 0x1f };
	static const uint32_t keys[][2] = {
		{ 'k', PRESS_UP },
		{ 'j', PRESS_DOWN },
		{ 'h', PRESS_LEFT },
		{ 'l', PRESS_RIGHT },
		{ 'g', PRESS_HOME },
		{ 'G', PRESS_END },
		{ 'u' & CONTROL, PRESS_PAGE_UP },
		{ 'b' & CONTROL, PRESS_PAGE_UP },
		{ 'd' & CONTROL, PRESS_PAGE_DOWN },
		{ 'f' & CONTROL, PRESS_PAGE_DOWN },
		{ ' ', PRESS_PAGE_DOWN },
	};
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i][0] == key)
			return keys[i][1];
	return key;
}

// The view that a key or click switches to, or NULL.
static const struct pane *pane_for(const struct session *s, struct press press)
{
	size_t current = MIN(pane_index(s->show.pane), s->tab_count);
	if (s->show.pane == &help_pane &&
	    (press.key == '?' || press.key == 'q' || press.key == PRESS_ESCAPE))
		return s->before_help;
	if (press.key >= '1' && press.key < '1' + s->tab_count)
		return panes[press.key - '1'];
	if (press.key == '\t' || press.key == PRESS_BACK_TAB)
		return panes[(current + (press.key == '\t' ? 1 : s->tab_count - 1)) % s->tab_count];
	for (size_t i = 0; press.key == PRESS_CLICK && !press.row && i < s->tab_count; i++)
		if (press.column < s->tab_ends[i])
			return panes[i];
	return press.key == '?'	  ? &help_pane
	       : press.key == 'a' ? &source_pane
	       : press.key == 'c' ? &calls_pane
				  : NULL;
}

// Returns false if the user leaves.
static bool handle(struct session *s, struct press press)
{
	if (press.key == PRESS_CLOSED)
		return false;
	const struct pane *next = pane_for(s, press);
	if (s->is_typing) {
		type(s, press.key);
	} else if (next) {
		s->before_help = s->show.pane;
		s->show.pane = next;
	} else if (press.key == 'q') {
		return false;
	} else if (press.key == '/' || (press.key == PRESS_ESCAPE && s->show.search.count)) {
		type(s, PRESS_ESCAPE);
		s->is_typing = press.key == '/';
	} else {
		press.key = without_vi_keys(press.key);
		press_in_pane(s, press);
	}
	return true;
}

struct error *show_profile(const struct profile *profile, const struct show_options *options)
{
	bool has_loops = profile->kind->detail == DETAIL_LOOPS;
	struct session s = { { profile, profile, options,
			       .pane = has_loops ? &loops_pane : panes[0] },
			     .tab_count = has_loops ? TABS : TABS - 1 };
	labels_make(profile->rec, BY_FUNCTION, options->names, &s.show.labels);
	wrappers_find(profile, &s.show.labels, &s.show.wrappers);
	struct error *err = load(&s) ?: screen_open();
	bool is_open = !err;
	while (!err) {
		draw(&s);
		if (!handle(&s, screen_wait()))
			break;
		err = s.show.thread != s.loaded_thread ? load(&s) : NULL;
	}
	if (is_open)
		screen_close();
	unload(&s);
	labels_release(&s.show.labels);
	wrappers_release(&s.show.wrappers);
	free(s.show.search.items);
	free(s.show.status.items);
	free(s.show.matches);
	return err;
}
