#include "demangle/likeness.h"

#include "base/text.h"
#include "demangle/demangle.h"

enum likeness name_likeness(const char *symbol, const char *name, const char *typed,
			    struct buffer *scratch)
{
	if (text_equal(name, typed) || text_equal(symbol, typed))
		return SAME_NAME;
	scratch->count = 0;
	fold_name(scratch, symbol, name);
	const char *source_name = buffer_text(scratch);
	if (text_equal(source_name, typed))
		return SAME_SOURCE_FUNCTION;
	if (text_ends_with(source_name, typed) &&
	    strchr(":.", source_name[scratch->count - strlen(typed) - 1]))
		return SAME_LAST_PART;
	return strcasestr(name, typed) ? PART_OF_NAME : UNLIKE;
}

static bool is_called(const char *symbol, const char *wanted, bool allow_lean)
{
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer folded = { 0 };
	if (!demangle(&name, symbol, allow_lean))
		buffer_format(&name, "%s", symbol);
	return name_likeness(symbol, buffer_text(&name), wanted, &folded) < PART_OF_NAME;
}

bool symbol_is_called(const char *symbol, const char *typed)
{
	return is_called(symbol, typed, false) || is_called(symbol, typed, true);
}
