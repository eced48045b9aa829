#include "cli/command.h"

#include "base/text.h"

extern const struct command record_command, count_command, trace_command, stat_command,
	roofline_command, lake_command, cargo_command, show_command, annotate_command,
	query_command, diff_command, total_command, memory_command, open_command, export_command,
	import_command, convert_command, merge_command, list_command, filter_command, image_command,
	demangle_command, cc_command, roofs_command, doctor_command, completions_command,
	manual_command;

const struct command *const commands[] = {
	&record_command,
	&count_command,
	&trace_command,
	&stat_command,
	&roofline_command,
	&lake_command,
	&cargo_command,
	&report_command,
	&show_command,
	&annotate_command,
	&query_command,
	&diff_command,
	&total_command,
	&memory_command,
	&open_command,
	&export_command,
	&import_command,
	&convert_command,
	&merge_command,
	&list_command,
	&filter_command,
	&image_command,
	&demangle_command,
	&cc_command,
	&roofs_command,
	&doctor_command,
	&completions_command,
	&manual_command,
	NULL,
};

const struct command *command_named(const char *name)
{
	const struct command *const *command = commands;
	while (*command && !text_equal((*command)->name, name))
		command++;
	return *command;
}

const struct flag *command_flag(const struct command *command, size_t index)
{
	static const struct flag help = { "help", 'h', NULL, "show this help" };
	for (size_t i = 0; i < MAX_FLAG_GROUPS; i++)
		for (const struct flag *flag = command->flag_groups[i]; flag && flag->name; flag++)
			if (!index--)
				return flag;
	return index ? NULL : &help;
}

const struct flag *command_flag_named(const struct command *command, const char *name)
{
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++)
		if (text_equal(flag->name, name) || (flag->alias && text_equal(flag->alias, name)))
			break;
	return flag;
}

const char *choice_at(const struct choices *choices, size_t index)
{
	if (index < choices->count)
		return choices->names[index];
	return choices->more ? choices->more(index - choices->count) : NULL;
}
