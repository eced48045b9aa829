#include "cli/mistakes.h"

#include <ctype.h>

#include "base/text.h"
#include "cli/messages.h"
#include "cli/other_tools.h"

struct suggestion {
	const char *typed, *best;
	size_t distance;
};

static bool has_two_letters_swapped(const char *typed, const char *candidate)
{
	for (; *typed && *typed == *candidate; typed++)
		candidate++;
	return typed[0] && typed[1] && typed[1] == candidate[0] && typed[0] == candidate[1] &&
	       text_equal(typed + 2, candidate + 2);
}

static void consider(struct suggestion *suggestion, const char *candidate)
{
	const char *typed = suggestion->typed;
	if (!candidate || !*typed)
		return;
	size_t distance = has_two_letters_swapped(typed, candidate)
				  ? 1
				  : text_edit_distance(typed, candidate);
	bool is_close = distance <= 1 + (strlen(typed) > 4) || text_starts_with(candidate, typed);
	if (is_close && (!suggestion->best || distance < suggestion->distance))
		*suggestion = (struct suggestion){ typed, candidate, distance };
}

struct error *no_such_command(const char *name)
{
	static const char *const own_flags[] = { "--help", "--version", "--include-dir" };
	struct error *err = error_new("there is no command '%s'", name);
	if (strchr(name, '/') && *name != '-') {
		AUTO_FREE char *word = shell_word(name);
		return error_advise(err, "to profile that program: sear record -- %s", word);
	}
	const char *advice = advice_for_other_tools_word("", name);
	if (advice)
		return error_advise(err, "%s", advice);
	struct suggestion command = { name + strspn(name, "-") };
	struct suggestion flag = command;
	for (size_t i = 0; commands[i]; i++)
		consider(&command, commands[i]->name);
	for (size_t i = 0; i < COUNT_OF(own_flags); i++)
		consider(&flag, own_flags[i] + strlen("--"));
	if (flag.best && (*name == '-' || !command.best || flag.distance < command.distance))
		return error_advise(err, "did you mean: sear --%s", flag.best);
	if (command.best && (*name != '-' || !command.distance))
		return error_advise(err, "did you mean: sear %s", command.best);
	if (*name == '-')
		return error_advise(err, "flags follow the command: sear COMMAND [FLAGS]");
	return error_advise(err, "see: sear --help");
}

static bool is_choice(const struct flag *flag, const char *name)
{
	const char *choice;
	for (size_t i = 0; (choice = choice_at(&flag->choices, i)); i++)
		if (text_equal(choice, name))
			return true;
	return false;
}

struct error *no_such_long_flag(const struct command *command, const char *name)
{
	struct error *err = error_new("%s has no flag --%s", command->name, name);
	const char *advice = advice_for_other_tools_word(command->name, name);
	if (advice)
		return error_advise(err, "%s", advice);
	struct suggestion suggestion = { name };
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++) {
		if (name[0] && name[0] == flag->letter && !name[1])
			return error_advise(err, "did you mean -%c?", flag->letter);
		if (is_choice(flag, name))
			return error_advise(err, "did you mean --%s %s?", flag->name, name);
		consider(&suggestion, flag->name);
		consider(&suggestion, flag->alias);
	}
	const struct command *const *other = commands;
	while (*other && !command_flag_named(*other, name))
		other++;
	if (suggestion.best &&
	    (!*other || suggestion.distance == 1 || text_starts_with(suggestion.best, name)))
		return error_advise(err, "did you mean --%s?", suggestion.best);
	if (*other)
		return error_advise(err, "`sear %s` has it; see: sear %s --help", (*other)->name,
				    command->name);
	return error_advise(err, "see: sear %s --help", command->name);
}

struct error *no_such_short_flag(const struct command *command, const char *word)
{
	struct error *err = error_new("%s has no flag %s", command->name, word);
	AUTO_FREE char *name = string_copy_n(word + 1, strcspn(word + 1, "=0123456789"));
	const char *advice = advice_for_other_tools_word(command->name, name);
	if (advice)
		return error_advise(err, "%s", advice);
	struct suggestion suggestion = { name };
	const struct flag *flag;
	for (size_t i = 0; (flag = command_flag(command, i)); i++) {
		if (!word[2] && tolower((uint8_t)word[1]) == tolower((uint8_t)flag->letter))
			return error_advise(err, "did you mean -%c, which is --%s?", flag->letter,
					    flag->name);
		if (word[2] || word[1] == flag->name[0])
			consider(&suggestion, flag->name);
		if (word[2])
			consider(&suggestion, flag->alias);
	}
	return suggestion.best ? error_advise(err, "did you mean --%s?", suggestion.best)
			       : error_advise(err, "see: sear %s --help", command->name);
}
