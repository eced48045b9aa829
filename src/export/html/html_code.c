// The names, places and source lines that the page's script reads; see web/page/code.js.
#include "analysis/profile/categories.h"
#include "base/text.h"
#include "export/html/html_page.h"
#include "export/waiting.h"

// The page has one category more than the reports, which web/page/code.js expects last.
enum { CATEGORY_WAITING = CATEGORY_COUNT, PAGE_CATEGORIES, MAX_CODE_WIDTH = 300 };

struct traits {
	uint8_t category;
	bool is_library, is_known;
};

void page_code_make(const struct page *page, const char *id, struct page_code *out)
{
	*out = (struct page_code){ id, page->labels };
	if (page->diff) {
		diff_find_wrappers(page->diff, &out->wrappers);
	} else {
		wrappers_find(page->profile, page->labels, &out->wrappers);
		labels_make(page->profile->rec, BY_LINE, page->options->names, &out->lines);
	}
	out->is_function_used = must_zalloc(page->labels->list.count, sizeof(bool));
	out->is_line_used = must_zalloc(out->lines.list.count, sizeof(bool));
	memset(out->is_function_used, true, LABEL_FIRST_ORDINARY);
}

void page_code_release(struct page_code *code)
{
	labels_release(&code->lines);
	wrappers_release(&code->wrappers);
	free(code->is_function_used);
	free(code->is_line_used);
}

void page_write_block(const struct page *page, const char *attributes, const struct buffer *bytes)
{
	buffer_format(&page->out->pending, "<script type=\"text/plain\" %s>", attributes);
	packed_add_block(&page->out->pending, bytes);
	buffer_add_text(&page->out->pending, "</script>\n");
	output_spill(page->out);
}

// A page may be sent to anyone, so only a file that is known to be the recorded one goes into it.
const char *page_source_problem(const struct source_text *source)
{
	return source->state == SOURCE_SAME	 ? NULL
	       : source->state == SOURCE_MISSING ? "(not found)"
	       : source->state == SOURCE_CHANGED ? "(changed since the recording)"
						 : "(not known to be the recorded file)";
}

char *page_source_line(const struct source_text *source, uint32_t line)
{
	AUTO_BUFFER struct buffer whole = { 0 };
	struct buffer fitted = { 0 };
	source_text_add_line(source, line, &whole);
	const char *text = buffer_text(&whole);
	text_add_fitted(&fitted, text + strspn(text, " "), MAX_CODE_WIDTH);
	return buffer_take_text(&fitted);
}

static void find_traits(const struct recording *rec, const struct labels *labels,
			struct traits *traits)
{
	AUTO_FREE uint8_t *categories = categorize_functions(rec);
	for (uint32_t frame = 1; frame < rec->frames.count; frame++) {
		uint32_t label = labels->of_frame[frame];
		if (traits[label].is_known)
			continue;
		const char *module = labels->list.items[label].module;
		uint8_t category = categories[rec->frames.items[frame].function];
		traits[label] = (struct traits){
			frame_is_wait(rec, frame) ? CATEGORY_WAITING : category,
			category == CATEGORY_STANDARD_LIBRARY ||
				text_starts_with(module, "libc.so") ||
				text_starts_with(module, "libm.so") ||
				text_starts_with(module, "libstdc++"),
			true,
		};
	}
}

static void add_traits(const struct page *page, struct json_writer *json)
{
	size_t count = page->labels->list.count;
	AUTO_FREE struct traits *traits = must_zalloc(count, sizeof(*traits));
	find_traits(page->profile->rec, page->labels, traits);
	if (page->diff)
		find_traits(page->diff->profiles[OLD]->rec, &page->diff->matching.labels[OLD],
			    traits);
	JSON_PUT_ARRAY(json, "categories", count, json_put_count(json, NULL, traits[i].category));
	JSON_PUT_ARRAY(json, "isLibrary", count, json_put_count(json, NULL, traits[i].is_library));
	JSON_PUT_ARRAY(
		json, "categoryNames", PAGE_CATEGORIES,
		json_put_text(json, NULL, i < CATEGORY_COUNT ? category_names[i] : "Waiting"));
	json_open_array(json, "inherits");
	for (size_t caller = 0; caller < PAGE_CATEGORIES; caller++)
		JSON_PUT_ARRAY(json, NULL, PAGE_CATEGORIES,
			       json_put_count(json, NULL,
					      MAX(caller, i) < CATEGORY_COUNT
						      ? category_below(caller, i)
						      : i));
	json_close(json);
}

static void add_functions(const struct page *page, struct json_writer *json)
{
	const struct label *labels = page->labels->list.items;
	const bool *used = page->code->is_function_used;
	size_t count = page->labels->list.count;
	JSON_PUT_ARRAY(json, "names", count,
		       packed_put_name(json, NULL, used[i] ? labels[i].name : ""));
	JSON_PUT_ARRAY(json, "modules", count,
		       packed_put_name(json, NULL, used[i] ? labels[i].module : ""));
	JSON_PUT_ARRAY(json, "files", count,
		       packed_put_name(json, NULL, used[i] ? labels[i].file : ""));
	JSON_PUT_ARRAY(json, "firstLines", count,
		       json_put_count(json, NULL, used[i] ? labels[i].line : 0));
	const struct wrappers *wrappers = &page->code->wrappers;
	count = wrappers->plain_names.count;
	JSON_PUT_ARRAY(json, "isWrapper", count,
		       json_put_count(json, NULL, wrappers->is_left_out[i]));
	JSON_PUT_ARRAY(json, "plainNames", count,
		       packed_put_name(json, NULL,
				       used[i] && !wrappers->is_left_out[i]
					       ? wrappers->plain_names.items[i] ?: ""
					       : ""));
}

static int by_file(const void *left, const void *right, void *context)
{
	const uint32_t *file_of = context;
	return COMPARE(file_of[*(const uint32_t *)left], file_of[*(const uint32_t *)right]);
}

// Each file is read once, for all its lines.
static void add_sources(const struct page *page, const struct intern_table *paths,
			uint32_t *file_of, struct json_writer *json)
{
	const struct labels *lines = &page->code->lines;
	AUTO_ARRAY ARRAY(uint32_t) order = { 0 };
	array_reserve(&order, 1);
	for (uint32_t i = 0; i < lines->list.count; i++)
		if (page->code->is_line_used[i] && lines->list.items[i].line)
			array_push(&order, i);
	qsort_r(order.items, order.count, sizeof(uint32_t), by_file, file_of);
	AUTO(string_list_release) struct string_list texts = { 0 };
	array_extend(&texts, lines->list.count);
	AUTO_FREE const char **problems = must_zalloc(paths->entries.count + 1, sizeof(*problems));
	for (size_t at = 0; at < order.count;) {
		uint32_t file = file_of[order.items[at]];
		AUTO(source_text_release) struct source_text source = { 0 };
		source_text_load(page->profile->rec, page->options->sources,
				 lines->list.items[order.items[at]].file, &source);
		problems[file] = page_source_problem(&source);
		for (; at < order.count && file_of[order.items[at]] == file; at++)
			if (!problems[file])
				texts.items[order.items[at]] = page_source_line(
					&source, lines->list.items[order.items[at]].line);
	}
	JSON_PUT_ARRAY(json, "lineTexts", texts.count, json_put_text(json, NULL, texts.items[i]));
	JSON_PUT_ARRAY(json, "sourceProblems", paths->entries.count + 1,
		       json_put_text(json, NULL, problems[i]));
}

static void add_lines(const struct page *page, struct json_writer *json)
{
	const struct labels *lines = &page->code->lines;
	const bool *used = page->code->is_line_used;
	size_t count = lines->list.count;
	AUTO_FREE uint32_t *function_of = must_zalloc(count, sizeof(*function_of));
	AUTO_FREE uint32_t *file_of = must_zalloc(count, sizeof(*file_of));
	for (size_t frame = 1; count && frame < page->profile->rec->frames.count; frame++)
		function_of[lines->of_frame[frame]] = page->labels->of_frame[frame];
	AUTO(intern_release) struct intern_table paths = { 0 };
	uint32_t last_path = 0;
	json_open_array(json, "paths");
	json_put_text(json, NULL, "");
	for (uint32_t i = 0; i < count; i++) {
		function_of[i] = i < LABEL_FIRST_ORDINARY ? i : used[i] ? function_of[i] : 0;
		file_of[i] = used[i] && *lines->list.items[i].file
				     ? intern_text(&paths, lines->list.items[i].file)
				     : 0;
		if (file_of[i] > last_path)
			packed_put_name(json, NULL, lines->list.items[i].file);
		last_path = MAX(last_path, file_of[i]);
	}
	json_close(json);
	JSON_PUT_ARRAY(json, "lineFunctions", count, json_put_count(json, NULL, function_of[i]));
	JSON_PUT_ARRAY(json, "lineFiles", count, json_put_count(json, NULL, file_of[i]));
	JSON_PUT_ARRAY(json, "lineNumbers", count,
		       json_put_count(json, NULL, used[i] ? lines->list.items[i].line : 0));
	if (count && page->options->sources) {
		add_sources(page, &paths, file_of, json);
		return;
	}
	json_put_null(json, "lineTexts");
	json_open_array(json, "sourceProblems");
	json_close(json);
}

void page_write_code(const struct page *page)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct json_writer *json = &(struct json_writer){ &bytes, .is_compact = true };
	json_open_object(json, NULL);
	add_functions(page, json);
	add_traits(page, json);
	add_lines(page, json);
	json_close(json);
	AUTO_FREE char *attributes = string_format("id=\"%s\"", page->code->id);
	page_write_block(page, attributes, &bytes);
}
