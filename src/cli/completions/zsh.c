#include "base/text.h"
#include "cli/completions/completions.h"

static const char before_names[] = "#compdef sear\n"
				   "# Made by: sear completions zsh\n"
				   "\n"
				   "_sear_recordings() {\n"
				   "\tlocal -a kept=(.sear/*.sear(N:t:r)) expl\n"
				   "\tlocal result=1\n"
				   "\t_wanted kept expl tag compadd -a kept && result=0\n"
				   "\t_files && result=0\n"
				   "\treturn result\n"
				   "}\n"
				   "\n"
				   "_sear() {\n"
				   "\tlocal curcontext=$curcontext\n"
				   "\tlocal -a names=(\n";

static const char before_flags[] =
	"\t)\n"
	"\tif ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then\n"
	"\t\tcompadd -- --help --version --include-dir\n"
	"\t\treturn\n"
	"\telif ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then\n"
	"\t\t_describe command names\n"
	"\t\treturn\n"
	"\tfi\n"
	"\tshift words\n"
	"\t((CURRENT--))\n"
	"\tcurcontext=${curcontext%:*:*}:sear-$words[1]:\n"
	"\tcase $words[1] in\n";

static const char ending[] = "\tesac\n"
			     "}\n"
			     "\n"
			     "if [[ $funcstack[1] == _sear ]]; then\n"
			     "\t_sear \"$@\"\n"
			     "else\n"
			     "\tcompdef _sear sear\n"
			     "fi\n";

static void add_action(struct buffer *out, enum offer offer, const struct choices *choices)
{
	static const char *const actions[OFFER_COUNT] = { " ",	       "(",	"_files",
							  "_files -/", "_pids", "_sear_recordings",
							  "_normal" };
	buffer_format(out, ":%s", actions[offer]);
	add_choices(out, choices);
	buffer_add_text(out, offer == OFFER_CHOICES ? ")" : "");
}

static void add_argument(struct buffer *out, struct buffer *argument)
{
	buffer_add_text(out, " \\\n\t\t\t");
	text_add_shell_word(out, buffer_text(argument));
}

// `joint` says how a value may be attached to this spelling.
static void add_flag(struct buffer *out, const struct flag *flag, const char *spelling, char joint)
{
	AUTO_BUFFER struct buffer argument = { 0 };
	buffer_add_text(&argument, strstr(flag->help, "may be repeated") ? "*" : "");
	buffer_add_text(&argument, spelling);
	buffer_repeat(&argument, joint, flag->value != NULL);
	buffer_add_char(&argument, '[');
	for (const char *at = flag->help; *at; at++) {
		buffer_repeat(&argument, '\\', strchr("[]:\\", *at) != NULL);
		buffer_add_char(&argument, *at);
	}
	buffer_add_char(&argument, ']');
	if (flag->value) {
		buffer_format(&argument, ":%s", flag->value);
		add_action(&argument, offer_for_value(flag), &flag->choices);
	}
	add_argument(out, &argument);
}

static void add_command(struct buffer *out, const struct command *command)
{
	enum offer offer = offer_for_operands(command);
	buffer_format(out, "\t%s)\n\t\t_arguments -S%s :", command->name,
		      offer == OFFER_COMMAND ? " -A '-*'" : "");
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++) {
		AUTO_FREE char *name = string_format("--%s", flag->name);
		add_flag(out, flag, name, '=');
		if (flag->letter)
			add_flag(out, flag, (char[]){ '-', flag->letter, '\0' }, '+');
	}
	if (offer != OFFER_NOTHING) {
		AUTO_BUFFER struct buffer argument = { 0 };
		buffer_add_text(&argument, offer == OFFER_COMMAND	? "*:::command"
					   : command->max_operands == 1 ? ":operand"
									: "*:operand");
		add_action(&argument, offer, &command->operand_choices);
		add_argument(out, &argument);
	}
	buffer_add_text(out, "\n\t\t;;\n");
}

void zsh_write_completions(struct buffer *out)
{
	buffer_add_text(out, before_names);
	for (size_t i = 0; commands[i]; i++) {
		AUTO_FREE char *entry =
			string_format("%s:%s", commands[i]->name, commands[i]->summary);
		buffer_add_text(out, "\t\t");
		text_add_shell_word(out, entry);
		buffer_add_char(out, '\n');
	}
	buffer_add_text(out, before_flags);
	for (size_t i = 0; commands[i]; i++)
		add_command(out, commands[i]);
	buffer_add_text(out, ending);
}
