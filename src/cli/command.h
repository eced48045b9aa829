// Commands and their flags are rows in tables, which give parsing, help, the manual page and the
// shells' completions alike.
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum { STATUS_READER_ERROR = 2, MAX_FLAG_GROUPS = 8 };

// The words that a value may be: `names`, and then what `more` gives until it returns NULL.
struct choices {
	const char *const *names;
	size_t count;
	const char *(*more)(size_t index);
};

#define NAMES_IN(array) .names = (array), .count = COUNT_OF(array)

struct flag {
	const char *name;
	char letter; // or 0
	// Its placeholder in the help; NULL if it takes none. FILE, DIR and PID are completed as
	// such.
	const char *value;
	const char *help;
	const char *variable; // the environment variable that gives its default
	const char *alias;    // a second long name
	struct choices choices;
};

struct given_flag {
	const struct flag *flag;
	const char *value;
};

struct arguments {
	const struct command *command;
	struct given_flag *flags;
	size_t flag_count;
	char **operands; // ends with NULL
	size_t operand_count;
	struct string_list *joined; // owns the strings that flag_list() returns
};

struct command {
	const char *name, *usage, *summary;
	// Lines of at most 80 columns, with an example. Indented ones are never reflowed.
	const char *details;
	const struct flag *flag_groups[MAX_FLAG_GROUPS]; // each ends with a zeroed flag
	bool runs_program;	     // and so fails with a status that few programs use
	bool operands_are_a_command; // so flags end at the first operand
	bool takes_foreign_flags;    // so all but a first --help are operands
	bool reads_recordings;	     // so an operand may be a tag
	bool lists_export_formats;   // in its help
	size_t max_operands;
	struct choices operand_choices;
	// May set *status, with or without an error. It starts as 0.
	struct error *(*run)(const struct arguments *arguments, int *status);
};

// In the order of the help. Ends with NULL.
extern const struct command *const commands[];
extern const struct command report_command;

const struct command *command_named(const char *name); // or NULL
// Each flag of a command in turn, with --help last, and then NULL.
const struct flag *command_flag(const struct command *command, size_t index);
const struct flag *command_flag_named(const struct command *command, const char *name); // or NULL
const char *choice_at(const struct choices *choices, size_t index); // NULL past the last
