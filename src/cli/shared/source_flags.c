#include "cli/shared/source_flags.h"

#include <errno.h>

#include "base/text.h"

const struct flag source_flags[] = {
	{ "source-dir", 0, "DIR", "look for moved source files here; may be repeated" },
	{ "source-map", 0, "OLD=NEW", "replace this start of source paths; may be repeated" },
	{ 0 },
};

void read_source_flags(const struct arguments *arguments, struct source_search *out,
		       struct error **err)
{
	for (size_t i = 0; !*err && i < arguments->flag_count; i++) {
		const struct given_flag *given = &arguments->flags[i];
		if (text_equal(given->flag->name, "source-dir")) {
			array_push(&out->folders, given->value);
			if (access(given->value, X_OK) != 0)
				*err = error_os(errno, "cannot look for sources in %s",
						given->value);
		} else if (text_equal(given->flag->name, "source-map")) {
			array_push(&out->mappings, given->value);
			if (!strchr(given->value, '='))
				*err = error_advise(
					error_new("'%s' is no mapping of paths", given->value),
					"write: --source-map /old/start=/new/start");
		}
	}
}
