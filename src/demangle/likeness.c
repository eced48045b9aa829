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
