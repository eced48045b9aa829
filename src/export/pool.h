// The strings of an export, each once and each valid UTF-8. String 0 is empty.
#pragma once

#include "base/intern.h"
#include "base/text.h"

static inline uint32_t pool_add(struct intern_table *pool, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	return intern_bytes(pool, printable.items, printable.count);
}
