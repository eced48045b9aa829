#include "symbols/source_search.h"

#include <xxhash.h>

#include "base/text.h"
#include "symbols/source_files.h"

enum { TAB_WIDTH = 4 };

static enum source_state state_of(const struct recording *rec, const char *path,
				  const struct buffer *bytes)
{
	enum source_state state = SOURCE_UNCHECKED;
	array_for_each (source, &rec->source_files) {
		if (!text_equal(recording_text(rec, source->path), path))
			continue;
		if (source->digest == XXH3_64bits(bytes->items, bytes->count))
			return SOURCE_SAME;
		state = SOURCE_CHANGED;
	}
	return state;
}

static void list_candidates(const struct recording *rec, const struct source_search *search,
			    const char *path, struct string_list *out)
{
	array_for_each (mapping, &search->mappings) {
		size_t length = strcspn(*mapping, "=");
		if ((*mapping)[length] && strncmp(path, *mapping, length) == 0)
			array_push(out,
				   string_format("%s%s", *mapping + length + 1, path + length));
	}
	array_for_each (folder, &search->folders)
		for (const char *rest = path; rest; rest = strchr(rest + 1, '/'))
			array_push(out, string_format("%s/%s", *folder, rest + (*rest == '/')));
	if (path[0] != '/' && recording_fact(rec, FACT_FOLDER))
		array_push(out, string_format("%s/%s", recording_fact(rec, FACT_FOLDER), path));
	array_push(out, string_copy(path));
}

static void split_lines(struct source_text *source)
{
	char *at = buffer_text(&source->bytes);
	char *end = at + source->bytes.count;
	for (at += text_starts_with(at, UTF8_BOM) ? strlen(UTF8_BOM) : 0; at < end; at++) {
		array_push(&source->lines, at);
		at = memchr(at, '\n', end - at) ?: end;
		*at = '\0';
	}
}

void source_text_load(const struct recording *rec, const struct source_search *search,
		      const char *path, struct source_text *out)
{
	*out = (struct source_text){ 0 };
	AUTO(string_list_release) struct string_list candidates = { 0 };
	if (*path)
		list_candidates(rec, search, path, &candidates);
	for (size_t i = 0; i < candidates.count && out->state < SOURCE_UNCHECKED; i++) {
		struct source_text found = { .path = realpath(candidates.items[i], NULL) };
		if (found.path && source_file_read_unchecked(found.path, &found.bytes))
			found.state = state_of(rec, path, &found.bytes);
		if (found.state > out->state) {
			source_text_release(out);
			*out = found;
		} else {
			source_text_release(&found);
		}
	}
	split_lines(out);
}

void source_text_add_line(const struct source_text *source, uint32_t line, struct buffer *out)
{
	size_t start = out->count;
	for (const char *at = line && line <= source->lines.count ? source->lines.items[line - 1]
								  : "";
	     *at; at++) {
		if (*at == '\t')
			buffer_repeat(out, ' ', TAB_WIDTH - (out->count - start) % TAB_WIDTH);
		else if (*at != '\r')
			buffer_add_char(out, *at);
	}
}

void source_text_release(struct source_text *source)
{
	free(source->path);
	free(source->bytes.items);
	free(source->lines.items);
}

void source_search_release(struct source_search *search)
{
	free(search->folders.items);
	free(search->mappings.items);
}
