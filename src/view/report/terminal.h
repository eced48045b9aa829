// Fits text to a terminal: its width, its colours, wrapping and shortening.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct terminal {
	size_t width;				  // 0 if lines may be of any length
	const char *bold, *dim, *warning, *plain; // escape codes, or ""
};

// COLUMNS sets the width, also in a pipe. Colour needs a terminal and no NO_COLOR.
struct terminal terminal_of(int fd);

// A pipe gets names in full. Very long ones then go into the last column, so that the other columns
// stay aligned and in sight.
bool terminal_puts_names_last(const struct terminal *terminal, size_t name_width);

// Appends one paragraph of any text, made printable and wrapped, beside a label.
void terminal_add_paragraph(const struct terminal *terminal, struct buffer *out, const char *style,
			    const char *label, size_t label_width, const char *text);

// As text_add_fitted(), but template arguments and parameters go before any part of a name does.
size_t text_add_shortened(struct buffer *out, const char *text, size_t room);
// Cuts the text at its end, which suits code, as that is read from its start.
size_t text_add_clipped(struct buffer *out, const char *text, size_t width);
// For very little room: a name loses its outer scopes too, and then its end.
size_t text_add_last_part(struct buffer *out, const char *name, size_t room);
