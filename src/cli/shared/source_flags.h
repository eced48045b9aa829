// What the commands that show source text have in common.
#pragma once

#include "cli/arguments.h"
#include "symbols/source_search.h"

extern const struct flag source_flags[];

// Release *out even if the call fails.
void read_source_flags(const struct arguments *arguments, struct source_search *out,
		       struct error **err);
