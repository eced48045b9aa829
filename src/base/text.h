// Names, paths and arguments are arbitrary bytes. These keep them harmless text wherever they go.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

#define UTF8_BOM "\xef\xbb\xbf"

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return !*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

static inline const char *text_after_bom(const char *text)
{
	return *text == *UTF8_BOM && text_starts_with(text, UTF8_BOM) ? text + strlen(UTF8_BOM)
								      : text;
}

bool text_ends_with(const char *text, const char *suffix);
bool text_ends_with_any_case(const char *text, const char *suffix);
// What follows the last slash.
const char *path_base_name(const char *path);
// Whether one path ends with all parts of the other, once "." and ".." are resolved. So x/a.h,
// ../x/a.h and /src/b/../x/a.h may be one file, and y/a.h is another. It looks at no file.
bool paths_may_be_same(const char *a, const char *b);

// Decodes one character and returns its length, or 0 if `text` does not start with valid UTF-8.
size_t utf8_decode(const char *text, uint32_t *code_point);
void utf8_add(struct buffer *out, uint32_t code_point);

// Control characters and invalid bytes become \xNN.
void text_add_printable(struct buffer *out, const char *text);
// Terminal columns that printable text takes.
size_t text_width(const char *text);
// Printable text of at most `width` columns, with an ellipsis in place of its middle if it is too
// long. Returns the columns taken.
size_t text_add_fitted(struct buffer *out, const char *text, size_t width);
// A quoted JSON string. Invalid bytes become U+FFFD.
void text_add_json(struct buffer *out, const char *text);
// Printable text for an XML element or attribute.
void text_add_xml(struct buffer *out, const char *text);
// Every byte but letters, digits and -._~ becomes %NN.
void text_add_percent_encoded(struct buffer *out, const char *text);
// One CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe.
void text_add_csv(struct buffer *out, const char *text);
// One word as a POSIX shell reads it back.
void text_add_shell_word(struct buffer *out, const char *text);
// 1234567 as "1,234,567", in every locale.
void text_add_count(struct buffer *out, uint64_t count);
// A value in the largest of some units that it reaches: "999 ns", "1.23 ms"; "1.50 KiB".
void text_add_duration(struct buffer *out, uint64_t ns);
void text_add_bytes(struct buffer *out, uint64_t bytes);

// How many single-character edits turn one into the other, ignoring case.
size_t text_edit_distance(const char *a, const char *b);
