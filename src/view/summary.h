// What every view must say about a profile besides its rows.
#pragma once

#include "analysis/profile.h"

// The command line as a shell would read it, owned by the caller.
char *summary_command(const struct recording *rec);
// One sentence each, owned by the caller.
char *summary_run(const struct recording *rec);
char *summary_method(const struct profile *profile);
char *summary_time(const struct profile *profile); // NULL if it is not known
char *summary_stacks(const struct profile *profile);

// Everything that makes the numbers less than the whole truth, with its remedy.
void summary_notes(const struct profile *profile, struct string_list *out);

// A share as "12.5%". It is never rounded to 0% or 100% unless it is exactly that.
struct percent_text {
	char text[16];
};

struct percent_text percent_of(uint64_t part, uint64_t whole);
