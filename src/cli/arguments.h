#pragma once

#include <stdint.h>

#include "cli/command.h"

// Every command takes these.
extern const struct flag common_flags[];

// `words` are those after the command's name, and end with NULL. Release *out either way.
struct error *arguments_parse(const struct command *command, char **words, struct arguments *out);
void arguments_release(struct arguments *arguments);

// The last value given, "" for a flag that takes none, or NULL if it is absent.
const char *flag_text(const struct arguments *arguments, const char *name);

// All values given, joined by commas, or NULL. It lasts as long as the arguments.
const char *flag_list(const struct arguments *arguments, const char *name);

// Whether it is on the command line, whatever the environment says.
bool flag_is_given(const struct arguments *arguments, const char *name);
// Fails if any flag of this group is on the command line. The reason follows the flag's name.
struct error *refuse_flags(const struct arguments *arguments, const struct flag *group,
			   const char *reason);

// The error for a value that is not what is `wanted`.
struct error *flag_refusal(const struct arguments *arguments, const char *name, const char *wanted);

// These leave *value as it is if the flag is absent, or if *err is set already.
void flag_count(const struct arguments *arguments, const char *name, uint64_t *value,
		struct error **err);
void flag_rate(const struct arguments *arguments, const char *name, uint64_t *value,
	       struct error **err);
void flag_duration(const struct arguments *arguments, const char *name, uint64_t *value,
		   struct error **err);
void flag_percent(const struct arguments *arguments, const char *name, double *value,
		  struct error **err);
void flag_choice(const struct arguments *arguments, const char *name, const char *const *choices,
		 size_t count, unsigned *value, struct error **err);

// Keeps in *best the candidate that `typed` most likely is a slip for, if there is one.
void consider_suggestion(const char *typed, const char *candidate, const char **best);
