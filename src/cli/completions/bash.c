#include "cli/completions/completions.h"

static const char functions[] =
	"_sear_offer() {\n"
	"\tlocal word\n"
	"\tcase $1 in\n"
	"\tfiles) compopt -o default ;;\n"
	"\tfolders) compopt -o dirnames ;;\n"
	"\tpids) mapfile -t COMPREPLY < <(cd /proc && compgen -d -X '![0-9]*' -- \"$current\") ;;\n"
	"\trecordings)\n"
	"\t\tcompopt -o filenames\n"
	"\t\t# What was typed is still quoted, and is never expanded.\n"
	"\t\tcurrent=${current//[\\\\\\'\\\"]/}\n"
	"\t\tmapfile -t COMPREPLY < <(compgen -f -- \"$current\")\n"
	"\t\tfor word in .sear/\"$current\"*.sear; do\n"
	"\t\t\tword=${word#.sear/}\n"
	"\t\t\t[[ ! -f .sear/$word ]] || COMPREPLY+=(\"${word%.sear}\")\n"
	"\t\tdone\n"
	"\t\t;;\n"
	"\tcommand)\n"
	"\t\tif declare -F _command_offset >/dev/null; then\n"
	"\t\t\t_command_offset \"$first\"\n"
	"\t\telif ((first == COMP_CWORD)); then\n"
	"\t\t\tcompopt -o filenames\n"
	"\t\t\tmapfile -t COMPREPLY < <(compgen -c -- \"$current\")\n"
	"\t\telse\n"
	"\t\t\tcompopt -o default\n"
	"\t\tfi\n"
	"\t\t;;\n"
	"\tchoices\\ *) mapfile -t COMPREPLY < <(compgen -W \"${1#choices }\" -- \"$current\") ;;\n"
	"\tesac\n"
	"}\n"
	"\n"
	"_sear() {\n"
	"\tlocal current=${COMP_WORDS[COMP_CWORD]} flags operands offer first\n"
	"\tCOMPREPLY=()\n"
	"\tif ! _sear_command \"${COMP_WORDS[1]}\" || ((COMP_CWORD == 1)); then\n"
	"\t\t((COMP_CWORD > 2)) || { _sear_command '' && _sear_offer \"$operands\"; }\n"
	"\t\treturn 0\n"
	"\tfi\n"
	"\t# Bash splits --flag=value into three words, and KEY=VALUE too.\n"
	"\tfor ((first = 2; first < COMP_CWORD; first++)); do\n"
	"\t\tcase ${COMP_WORDS[first]} in\n"
	"\t\t--) ((++first)) && flags= && break ;;\n"
	"\t\t[=:]) ((++first < COMP_CWORD)) || return 0 ;;\n"
	"\t\t-*)\n"
	"\t\t\t_sear_value \"${COMP_WORDS[1]} ${COMP_WORDS[first]}\" || continue\n"
	"\t\t\t[[ ${COMP_WORDS[++first]} != = ]] || ((++first))\n"
	"\t\t\t((first < COMP_CWORD)) && continue\n"
	"\t\t\t[[ $current != = ]] || current=\n"
	"\t\t\t_sear_offer \"$offer\"\n"
	"\t\t\treturn 0\n"
	"\t\t\t;;\n"
	"\t\t*) [[ $operands != command ]] || { flags= && break; } ;;\n"
	"\t\tesac\n"
	"\tdone\n"
	"\tif [[ $flags && $current == -* ]]; then\n"
	"\t\t_sear_offer \"choices $flags\"\n"
	"\telse\n"
	"\t\t_sear_offer \"$operands\"\n"
	"\tfi\n"
	"\treturn 0\n"
	"}\n"
	"\n"
	"complete -F _sear sear\n";

static void add_offer(struct buffer *out, enum offer offer, const struct choices *choices)
{
	static const char *const names[OFFER_COUNT] = { "nothing", "choices ", "files",
							"folders", "pids",     "recordings",
							"command" };
	buffer_format(out, "'%s", names[offer]);
	add_choices(out, choices);
	buffer_add_text(out, "' ;;\n");
}

static void add_command(struct buffer *out, const struct command *command)
{
	buffer_format(out, "\t%s) flags='", command->name);
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++)
		buffer_format(out, "%s--%s", i ? " " : "", flag->name);
	buffer_add_text(out, "' operands=");
	add_offer(out, offer_for_operands(command), &command->operand_choices);
}

static void add_values(struct buffer *out, const struct command *command)
{
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++) {
		if (!flag->value)
			continue;
		buffer_format(out, "\t'%s --%s'", command->name, flag->name);
		if (flag->alias)
			buffer_format(out, " | '%s --%s'", command->name, flag->alias);
		if (flag->letter)
			buffer_format(out, " | '%s -%c'", command->name, flag->letter);
		buffer_add_text(out, ") offer=");
		add_offer(out, offer_for_value(flag), &flag->choices);
	}
}

void bash_write_completions(struct buffer *out)
{
	static const char otherwise[] = "\t*) return 1 ;;\n\tesac\n}\n\n";
	buffer_add_text(out, "# Made by: sear completions bash\n\n_sear_command() {\n\tcase $1 in\n"
			     "\t'') operands='choices --help --version --include-dir help");
	for (size_t i = 0; commands[i]; i++)
		buffer_format(out, " %s", commands[i]->name);
	buffer_add_text(out, "' ;;\n");
	for (size_t i = 0; commands[i]; i++)
		add_command(out, commands[i]);
	buffer_format(out, "%s_sear_value() {\n\tcase $1 in\n", otherwise);
	for (size_t i = 0; commands[i]; i++)
		add_values(out, commands[i]);
	buffer_format(out, "%s%s", otherwise, functions);
}
