// Parses a command's flags and operands, and reads their values.
#pragma once

#include <stdint.h>

#include "cli/command.h"
#include "cli/messages.h"

// `words` are those after the command's name, and end with NULL. Release *out even if the call
// fails.
struct error *arguments_parse(const struct command *command, char **words, struct arguments *out);
void arguments_release(struct arguments *arguments);

// The last value given, "" for a flag that takes none, or NULL if it is absent.
const char *flag_text(const struct arguments *arguments, const char *name);

// Each value given in turn, and then NULL. *position starts as 0.
const char *flag_next(const struct arguments *arguments, const char *name, size_t *position);

// All values given, joined by commas, or NULL. It lasts as long as the arguments.
const char *flag_list(const struct arguments *arguments, const char *name);
const char *flag_joined(const struct arguments *arguments, const char *name, const char *between);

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
// The same, but at most 100%.
void flag_share(const struct arguments *arguments, const char *name, double *value,
		struct error **err);
// These give an index into the choices of the flag's row, or those of the first operand.
void flag_choice(const struct arguments *arguments, const char *name, unsigned *value,
		 struct error **err);
void operand_choice(const struct arguments *arguments, unsigned *value, struct error **err);

struct error *no_command_to_run(const struct arguments *arguments);
