// The parts of the HTML report. Each appends to the page's output.
#pragma once

#include "export/export.h"
#include "export/filter_summary.h"
#include "export/packed.h"

// The functions and lines that the costs of one or more metrics refer to.
struct page_code {
	const char *id; // of its block in the page
	const struct labels *functions;
	struct labels lines; // empty for a diff
	struct wrappers wrappers;
	// Only what has a cost gets a name in the page, or a line of source.
	bool *is_function_used, *is_line_used;
};

// One metric of a page. The further ones are copies of the first with another profile.
struct page {
	const struct profile *profile; // for a diff, the new one
	const struct labels *labels;
	const struct export_options *options;
	const struct diff *diff; // or NULL
	struct label_cost *costs;
	struct output *out;
	struct page_code *code;
	bool is_further; // so it leaves the columns of other metrics to the first
};

// What the script gets of one metric; web/page/profile.js reads it.
struct page_data {
	struct json_writer *facts;
	struct buffer *numbers;
};

void page_add_style(struct buffer *out);
void page_add_script(struct buffer *out);

void page_code_make(const struct page *page, const char *id, struct page_code *out);
// After all metrics that use it.
void page_write_code(const struct page *page);
void page_code_release(struct page_code *code);
void page_write_block(const struct page *page, const char *attributes, const struct buffer *bytes);

// The metrics of the profile's own kind, as opposed to those of its heap.
struct error *page_write_own_metrics(const struct page *first);
// `key` stands for the metric in the page's address.
struct error *page_write_metric(const struct page *page, const char *key, const char *title);
// Parts of that.
struct error *page_add_further_columns(const struct page *page, const struct page_data *data);
struct error *page_add_groups(const struct page *page, const struct page_data *data);
void page_add_lines(const struct page *page, const struct page_data *data);
void page_add_heap_stacks(const struct page *page, const struct page_data *data);

// Starts a section, with its title and a hint that may be any text. The caller may add controls to
// the heading, and must then close it with </div>.
void page_begin_section(struct buffer *out, const char *attributes, const char *title,
			const char *hint);
// The lines of a summary from `first` on, without its notes.
void page_add_facts(struct buffer *out, const struct summary *summary, size_t first);
// Static tables, which show until the script runs, or if scripts are off.
void page_write_function_table(const struct page *page);
struct error *page_write_lines(const struct page *page);
// These write a whole section, if the recording has anything for it.
struct error *page_write_counters(const struct page *page);
struct error *page_write_loops(const struct page *page);

// Whether a line of this file may go into the page: NULL, or else why not.
const char *page_source_problem(const struct source_text *source);
// The line without its indentation. The caller owns it.
char *page_source_line(const struct source_text *source, uint32_t line);
