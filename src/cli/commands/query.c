#include "view/report/query.h"

#include "cli/shared/reading.h"
#include "workflow/input.h"

static const struct flag flags[] = {
	TABLE_FORMAT_FLAG,
	OUTPUT_FLAG,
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
	struct error *err = NULL;
	enum report_format format = read_table_format(arguments, &err);
	struct filter filter;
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
	if (!statements) {
		query_write_help(out);
		return output_finish(out);
	}
	err = profile_load(file, &filter, &profile);
	if (!err)
		err = database_make(profile, read_name_style(arguments), &database);
	if (!err)
		err = query_run(&database, statements, format, out);
	if (!err)
		warn_of_estimates(profile, database_used_tree(&database));
	return err ?: output_finish(out);
}

const struct command query_command = {
	.name = "query",
	.usage = "[FILE] [SQL] [FLAGS]",
	.summary = "ask a recording questions in SQL",
	.details = "Without SQL, it prints the tables and some examples. The dialect is SQLite's.\n"
		   "\n"
		   "Example:\n"
		   "  sear query head 'SELECT name FROM functions WHERE calls > 1000'\n",
	.flag_groups = { flags, filter_flags },
	.reads_recordings = true,
	.max_operands = 2,
	.run = run,
};
