#include "analysis/profile/find_function.h"

#include "base/text.h"
#include "demangle/likeness.h"

enum { MAX_LISTED = 8 };

struct error *find_function(const struct recording *rec, const struct labels *labels,
			    const char *text, bool *wanted, const char **name)
{
	if (rec->frames.count <= 1)
		return error_advise(
			error_new("the recording has no function named '%s', nor any other", text),
			"see what it holds with: sear report");
	AUTO_BUFFER struct buffer folded = { 0 };
	AUTO_FREE uint8_t *likeness = must_zalloc(rec->functions.count, 1);
	enum likeness best = PART_OF_NAME;
	likeness[0] = UNLIKE;
	for (size_t id = 1; id < rec->functions.count; id++) {
		const struct function *function = &rec->functions.items[id];
		likeness[id] = name_likeness(recording_text(rec, function->symbol),
					     recording_text(rec, function->name), text, &folded);
		best = MIN(best, likeness[id]);
	}

	AUTO(intern_release) struct intern_table names = { 0 };
	AUTO_BUFFER struct buffer list = { 0 };
	size_t name_count = 0;
	for (size_t id = 1; id < rec->frames.count; id++) {
		if (likeness[rec->frames.items[id].function] != best)
			continue;
		wanted[labels->of_frame[id]] = true;
		*name = labels->list.items[labels->of_frame[id]].name;
		if (intern_text(&names, *name) > name_count && ++name_count <= MAX_LISTED)
			buffer_format(&list, "%s'%s'", list.count ? ", " : "", *name);
	}
	if (!name_count)
		return error_advise(error_new("the recording has no function named '%s'", text),
				    "list the functions with: sear report --top 0");
	if (name_count > 1)
		return error_advise(error_new("'%s' fits %zu functions", text, name_count),
				    "choose one%s: %s%s",
				    best < PART_OF_NAME ? ", or merge them with --fold" : "",
				    buffer_text(&list), name_count > MAX_LISTED ? ", …" : "");
	return NULL;
}
