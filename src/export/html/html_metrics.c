// Which of a recording's metrics the page's menu offers, and what it calls them.
#include "base/text.h"
#include "export/html/html_page.h"
#include "recording/modelled.h"

// Each metric adds a tree to the page. Those without a meaning here are only columns of the table.
static const struct event {
	const char *name, *meaning;
} events[] = {
	{ "I1mr", "first-level instruction misses" },
	{ "ILmr", "last-level instruction misses" },
	{ "D1mr", "first-level read misses" },
	{ "DLmr", "last-level read misses" },
	{ "D1mw", "first-level write misses" },
	{ "DLmw", "last-level write misses" },
	{ "Bcm", "mispredicted conditional branches" },
	{ "Bim", "mispredicted indirect branches" },
	{ "Dr" },
	{ "Dw" },
	{ "Bc" },
	{ "Bi" },
	{ "iterations" },
};

// NULL for any other metric.
static const struct event *event_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(events); i++)
		if (text_equal(events[i].name, name))
			return &events[i];
	return NULL;
}

static struct error *write_titled(const struct page *page)
{
	const struct profile *profile = page->profile;
	const char *name = profile->metric_name ?: profile->kind->units;
	const struct event *event = event_named(name);
	AUTO_BUFFER struct buffer title = { 0 };
	buffer_add_text(&title, profile->kind->title);
	if (event && event->meaning)
		buffer_format(&title, ": %s", event->meaning);
	buffer_add_text(&title, is_modelled(profile->rec, profile->metric) ? " (modelled)" : "");
	return page_write_metric(page, name, buffer_text(&title));
}

static struct error *write_further(const struct page *first, const char *name)
{
	const struct event *event = event_named(name);
	if (text_equal(name, first->profile->metric_name) || (event && !event->meaning))
		return NULL;
	struct filter filter = first->profile->filter;
	filter.metric = name;
	AUTO(profile_drop) struct profile *profile = NULL;
	struct error *err = profile_load(first->profile->file, &filter, &profile);
	if (err || !profile->total)
		return err;
	AUTO_FREE struct label_cost *costs = label_costs_make(profile, first->labels);
	struct page page = *first;
	page.profile = profile;
	page.costs = costs;
	page.is_further = true;
	return write_titled(&page);
}

struct error *page_write_own_metrics(const struct page *first)
{
	AUTO(page_code_release) struct page_code code = { 0 };
	struct page page = *first;
	page_code_make(&page, "code", &code);
	page.code = &code;
	struct error *err =
		page.diff ? page_write_metric(&page, "new", "New costs") : write_titled(&page);
	size_t position = 0;
	// A recording may name more metrics than a stream has room for.
	size_t room = page.diff || !page.profile->kind->scan_metric
			      ? 0
			      : CHUNK_MAX_COLUMNS - INSN_FIRST_METRIC;
	for (const char *name;
	     !err && room-- &&
	     (name = recording_next_fact(page.profile->rec, FACT_METRIC, &position));)
		err = write_further(&page, name);
	if (!err)
		page_write_code(&page);
	return err;
}
