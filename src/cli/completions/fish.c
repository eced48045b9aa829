#include "cli/completions/completions.h"

static const char functions[] =
	"# Made by: sear completions fish\n"
	"\n"
	"function __sear_wants_command\n"
	"\tset -l words (commandline -opc)\n"
	"\tnot set -q words[2]; or test \"$words[2..]\" = help\n"
	"end\n"
	"\n"
	"function __sear_in\n"
	"\tset -l words (commandline -opc)\n"
	"\ttest \"$words[2]\" = $argv[1]\n"
	"end\n"
	"\n"
	"# Prints the words of the program to run, and fails while sear's own flags may still follow.\n"
	"# The arguments are the flags that take a value.\n"
	"function __sear_program\n"
	"\tset -l words (commandline -opc)\n"
	"\tset -e words[1..2]\n"
	"\twhile set -q words[1]\n"
	"\t\tif contains -- $words[1] $argv\n"
	"\t\t\tset -e words[1]\n"
	"\t\telse if test \"$words[1]\" = --; or not string match -q -- '-*' $words[1]\n"
	"\t\t\ttest \"$words[1]\" = --; and set -e words[1]\n"
	"\t\t\tset -q words[1]; and string escape -- $words\n"
	"\t\t\treturn 0\n"
	"\t\tend\n"
	"\t\tset -e words[1]\n"
	"\tend\n"
	"\treturn 1\n"
	"end\n"
	"\n"
	"function __sear_complete_program\n"
	"\tset -l words (__sear_program $argv) (commandline -ct)\n"
	"\tstring match -q -- '-*' \"$words\"; or complete -C \"$words\"\n"
	"end\n"
	"\n"
	"function __sear_tags\n"
	"\tfor file in .sear/*.sear\n"
	"\t\tstring replace -r '^\\.sear/(.*)\\.sear$' '$1' -- $file\n"
	"\tend\n"
	"end\n"
	"\n"
	"complete -c sear -f\n"
	"complete -c sear -n __sear_wants_command -l help -l version -l include-dir\n";

static void add_description(struct buffer *out, const char *text)
{
	buffer_add_text(out, " -d '");
	for (; *text; text++) {
		buffer_repeat(out, '\\', *text == '\'' || *text == '\\');
		buffer_add_char(out, *text);
	}
	buffer_add_text(out, "'\n");
}

static void add_offer(struct buffer *out, enum offer offer, const struct choices *choices)
{
	static const char *const options[OFFER_COUNT] = {
		[OFFER_NOTHING] = " -f",
		[OFFER_CHOICES] = " -f -a '",
		[OFFER_FILES] = " -F",
		[OFFER_FOLDERS] = " -f -a '(__fish_complete_directories (commandline -ct))'",
		[OFFER_PIDS] = " -f -a '(__fish_complete_pids)'",
		[OFFER_RECORDINGS] = " -F -a '(__sear_tags)' -d tag",
		[OFFER_COMMAND] = "",
	};
	buffer_add_text(out, options[offer]);
	add_choices(out, choices);
	buffer_add_text(out, offer == OFFER_CHOICES ? "'" : "");
}

static char *flags_with_values(const struct command *command)
{
	struct buffer names = { 0 };
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++) {
		if (flag->value)
			buffer_format(&names, " --%s", flag->name);
		if (flag->value && flag->letter)
			buffer_format(&names, " -%c", flag->letter);
	}
	return buffer_take_text(&names);
}

static void add_command(struct buffer *out, const struct command *command)
{
	const char *name = command->name;
	buffer_format(out, "\ncomplete -c sear -n __sear_wants_command -a %s", name);
	add_description(out, command->summary);
	enum offer offer = offer_for_operands(command);
	buffer_format(out, "complete -c sear -n '__sear_in %s'", name);
	add_offer(out, offer, &command->operand_choices);
	AUTO_BUFFER struct buffer condition = { 0 };
	buffer_format(&condition, "__sear_in %s", name);
	if (offer == OFFER_COMMAND) {
		AUTO_FREE char *valued = flags_with_values(command);
		buffer_format(out, " -a '(__sear_complete_program%s)'", valued);
		buffer_format(&condition, "; and not __sear_program%s >/dev/null", valued);
	}
	buffer_add_char(out, '\n');
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++) {
		buffer_format(out, "complete -c sear -n '%s' -l %s", buffer_text(&condition),
			      flag->name);
		if (flag->letter)
			buffer_format(out, " -s %c", flag->letter);
		if (flag->value) {
			buffer_add_text(out, " -r");
			add_offer(out, offer_for_value(flag), &flag->choices);
		}
		add_description(out, flag->help);
	}
}

void fish_write_completions(struct buffer *out)
{
	buffer_add_text(out, functions);
	for (size_t i = 0; commands[i]; i++)
		add_command(out, commands[i]);
}
