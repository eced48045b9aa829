#include "view/query.h"

#include "cli/reading.h"
#include "workflow/input.h"

static const struct flag flags[] = {
	{ "format", 'f', "FORMAT", "text (default), json or csv" },
	{ "output", 'o', "FILE", "where to write (default standard output)" },
	{ 0 },
};

// A single operand is SQL if it has several words and names no recording.
static const char *take_statements(struct arguments *arguments)
{
	bool has_sql = arguments->operand_count == 2 ||
		       (arguments->operand_count && strpbrk(arguments->operands[0], " \t\n") &&
			!input_exists(arguments->operands[0]));
	return has_sql ? arguments->operands[--arguments->operand_count] : NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	(void)status;
	static const char *const formats[FORMAT_COUNT] = { "text", "json", "csv" };
	struct error *err = NULL;
	unsigned format = FORMAT_TEXT;
	struct filter filter;
	flag_choice(arguments, "format", formats, FORMAT_COUNT, &format, &err);
	read_filter_flags(arguments, &filter, &err);
	struct arguments rest = *arguments;
	const char *statements = take_statements(&rest);

	AUTO(recording_file_drop) struct recording_file *file = NULL;
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(database_release) struct database database = { 0 };
	AUTO(output_drop) struct output *out = NULL;
	if (!err && arguments->operand_count)
		err = open_operand(&rest, &file);
	if (!err)
		err = file ? open_output_flag(arguments, file, &out)
			   : output_open(flag_text(arguments, "output") ?: "-", &out);
	if (err)
		return err;
	if (statements)
		err = profile_load(file, &filter, &profile) ?: database_make(profile, read_name_style(arguments), &database)
			?: query_run(&database, statements, format, out);
	else
		query_write_help(out);
	return err ?: output_finish(out);
}

const struct command query_command = {
	.name = "query",
	.usage = "[FILE] [SQL] [FLAGS]",
	.summary = "ask a recording questions in SQL",
	.details =
		"Without SQL, it prints the tables and some examples. The dialect is SQLite's.\n"
		"\n"
		"Example:\n"
		"  sear query head 'SELECT name, calls FROM functions ORDER BY 2 DESC LIMIT 5'\n",
	.flag_groups = { flags, filter_flags },
	.max_operands = 2,
	.run = run,
};
