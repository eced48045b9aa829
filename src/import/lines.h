// Walks the lines of a text file, without its BOM, its blank lines and the blanks around each line.
#pragma once

#include <ctype.h>
#include <strings.h>

#include "base/text.h"
#include "import/import.h"

struct lines {
	const char *next, *file_end;
	const char *start;    // of the current line, with its indentation
	const char *at, *end; // of the rest of it
	size_t number;
	char line_end; // a carriage return, in a file without any line feed
};

static inline struct lines lines_of(const struct import_source *source)
{
	return (struct lines){ source->bytes, source->bytes + source->size,
			       .line_end =
				       memchr(source->bytes, '\n', source->size) ? '\n' : '\r' };
}

static inline void lines_skip_blanks(struct lines *lines)
{
	while (lines->at < lines->end && isspace((uint8_t)*lines->at))
		lines->at++;
}

static inline bool lines_next(struct lines *lines)
{
	while (lines->next < lines->file_end) {
		// Files that were joined have a BOM each.
		lines->start = lines->at = text_after_bom(lines->next);
		lines->end = memchr(lines->at, lines->line_end, lines->file_end - lines->at)
				     ?: lines->file_end;
		lines->next = lines->end + 1;
		lines->number++;
		while (lines->end > lines->at && isspace((uint8_t)lines->end[-1]))
			lines->end--;
		lines_skip_blanks(lines);
		if (lines->at < lines->end)
			return true;
	}
	return false;
}

// Lines that a reader passed over, such as a warning that was mixed into the output.
struct stray_lines {
	size_t count, first;
};

static inline void stray_lines_add(struct stray_lines *stray, const struct lines *lines)
{
	stray->first = stray->count++ ? stray->first : lines->number;
}

static inline void stray_lines_note(const struct stray_lines *stray, struct recording *rec,
				    const char *path, const char *expected)
{
	if (stray->count == 1)
		recording_add_note(rec, "In %s, line %zu is skipped: it is not %s.",
				   path_base_name(path), stray->first, expected);
	else if (stray->count)
		recording_add_note(
			rec,
			"In %s, %zu lines are skipped, as none of them is %s. The first is line %zu.",
			path_base_name(path), stray->count, expected, stray->first);
}

// Takes a decimal or 0x number. False if there is none, or if it does not fit.
static inline bool lines_take_number(struct lines *lines, uint64_t *value)
{
	bool is_hex = lines->end - lines->at > 2 && lines->at[0] == '0' &&
		      tolower((uint8_t)lines->at[1]) == 'x';
	lines->at += is_hex ? 2 : 0;
	const char *start = lines->at;
	for (*value = 0; lines->at < lines->end; lines->at++) {
		uint8_t c = *lines->at;
		if (is_hex ? !isxdigit(c) : !isdigit(c))
			break;
		if (__builtin_mul_overflow(*value, is_hex ? 16 : 10, value) ||
		    __builtin_add_overflow(*value, isdigit(c) ? c - '0' : tolower(c) - 'a' + 10,
					   value))
			return false;
	}
	return lines->at > start;
}

// Letter case does not matter. It also steps over the blanks that follow.
static inline bool lines_take_key(struct lines *lines, const char *key)
{
	size_t length = strlen(key);
	if ((size_t)(lines->end - lines->at) < length || strncasecmp(lines->at, key, length) != 0)
		return false;
	lines->at += length;
	lines_skip_blanks(lines);
	return true;
}
