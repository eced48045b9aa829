// Commands and their flags are rows in tables, which give parsing and help alike.
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum { STATUS_READER_ERROR = 2, MAX_FLAG_GROUPS = 8 };

struct flag {
	const char *name;
	char letter;	   // or 0
	const char *value; // its placeholder in the help; NULL if it takes none
	const char *help;
	const char *variable; // of the environment, which gives its default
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
	struct string_list *joined; // by flag_list()
};

struct command {
	const char *name, *usage, *summary;
	const char *details; // lines of at most 80 columns, with an example
	const struct flag *flag_groups[MAX_FLAG_GROUPS]; // each ends with a zeroed flag
	bool runs_program;	     // and so fails with a status that few programs use
	bool operands_are_a_command; // so flags end at the first
	bool takes_foreign_flags;    // so all but a first --help are operands
	size_t max_operands;
	// May set *status, with or without an error. It starts as 0.
	struct error *(*run)(const struct arguments *arguments, int *status);
};

extern const struct command record_command, lake_command, cargo_command, report_command,
	open_command, export_command, merge_command, demangle_command, count_command, show_command,
	annotate_command, query_command, diff_command, total_command, list_command, image_command,
	trace_command, filter_command, convert_command, memory_command, import_command,
	stat_command, doctor_command, roofs_command, roofline_command, cc_command;

// These print one line to standard error, with and without "sear: " before it.
PRINTF_LIKE(1) void print_plain(const char *format, ...);
PRINTF_LIKE(1) void print_message(const char *format, ...);
void print_error(const struct error *err);
