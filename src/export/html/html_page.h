// The parts of the HTML report. Each appends to the page's output.
#pragma once

#include "export/export.h"

struct page {
	const struct profile *profile; // for a diff, the new one
	const struct labels *labels;
	const struct export_options *options;
	const struct diff *diff; // or NULL
	struct label_cost *costs;
	struct output *out;
	struct wrappers wrappers; // which the script leaves out of the flame graph
};

void page_add_style(struct buffer *out);
void page_add_script(struct buffer *out);

// What the script needs, packed; web/page/profile.js reads it.
struct error *page_write_data(const struct page *page);

// Starts a section, with its title and a hint that may be any text. The caller may add controls to
// the heading, and must then close it with </div>.
void page_begin_section(struct buffer *out, const char *attributes, const char *title,
			const char *hint);
// The static table of functions, which shows until the script runs, or if scripts are off.
void page_write_function_table(const struct page *page);
// These write a whole section, if the recording has anything for it.
struct error *page_write_lines(const struct page *page);
struct error *page_write_threads(const struct page *page);
struct error *page_write_heap(const struct page *page);
struct error *page_write_counters(const struct page *page);
