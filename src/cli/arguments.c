#include "cli/arguments.h"

#include <strings.h>

#include "base/environment.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/mistakes.h"

static struct error *find_flag(const struct command *command, const char *word,
			       const struct flag **out)
{
	bool is_long = word[1] == '-';
	AUTO_FREE char *name = string_copy_n(word + 1 + is_long, strcspn(word + 1 + is_long, "="));
	*out = command_flag_named(command, name);
	if (is_long)
		return *out ? NULL : no_such_long_flag(command, name);
	// A long flag's name after one dash is a mistake: do not read -open as -o with the value
	// "pen".
	if (*out)
		return no_such_short_flag(command, word);
	for (size_t i = 0; (*out = command_flag(command, i)); i++)
		if ((*out)->letter == word[1])
			return NULL;
	return no_such_short_flag(command, word);
}

// Takes the flag at **words and its value, and leaves *words at the last word that it used.
static struct error *parse_flag(char ***words, struct arguments *out)
{
	const char *word = **words;
	bool is_long = word[1] == '-';
	const char *attached = is_long ? strchr(word, '=') : word[2] ? word + 2 : NULL;
	const struct flag *flag;
	struct error *err = find_flag(out->command, word, &flag);
	if (err)
		return err;
	if (attached && *attached == '=')
		attached++;
	if (attached && !flag->value)
		return error_new("--%s takes no value", flag->name);
	if (!attached && flag->value && (*words)[1] && !text_equal((*words)[1], "--"))
		attached = *++*words;
	if (flag->value && (!attached || !*attached))
		return error_advise(error_new("--%s needs a value", flag->name), "write --%s %s",
				    flag->name, flag->value);
	out->flags[out->flag_count++] = (struct given_flag){ flag, attached ? attached : "" };
	return NULL;
}

struct error *arguments_parse(const struct command *command, char **words, struct arguments *out)
{
	size_t count = 0;
	while (words[count])
		count++;
	*out = (struct arguments){ .command = command,
				   .flags = must_zalloc(count, sizeof(*out->flags)),
				   .operands = must_zalloc(count + 1, sizeof(char *)),
				   .joined = NEW(struct string_list) };
	bool are_foreign = command->takes_foreign_flags && count && !text_equal(*words, "--help");
	for (bool flags_ended = are_foreign; *words; words++) {
		if (!flags_ended && text_equal(*words, "--")) {
			flags_ended = true;
		} else if (!flags_ended && (*words)[0] == '-' && (*words)[1]) {
			struct error *err = parse_flag(&words, out);
			if (err)
				return err;
		} else if (out->operand_count == command->max_operands) {
			return error_advise(
				error_new("%s did not expect '%s'", command->name, *words),
				"usage: sear %s %s", command->name, command->usage);
		} else {
			out->operands[out->operand_count++] = *words;
			flags_ended |= command->operands_are_a_command;
		}
	}
	return NULL;
}

void arguments_release(struct arguments *arguments)
{
	free(arguments->flags);
	free(arguments->operands);
	if (arguments->joined)
		string_list_release(arguments->joined);
	free(arguments->joined);
}

static const char *variable_of(const struct arguments *arguments, const char *name)
{
	const struct flag *flag = command_flag_named(arguments->command, name);
	return flag ? flag->variable : NULL;
}

const char *flag_text(const struct arguments *arguments, const char *name)
{
	for (size_t i = arguments->flag_count; i--;)
		if (text_equal(arguments->flags[i].flag->name, name))
			return arguments->flags[i].value;
	const char *variable = variable_of(arguments, name);
	return variable ? environment_value(variable) : NULL;
}

const char *flag_next(const struct arguments *arguments, const char *name, size_t *position)
{
	while (*position < arguments->flag_count) {
		const struct given_flag *given = &arguments->flags[(*position)++];
		if (text_equal(given->flag->name, name))
			return given->value;
	}
	return NULL;
}

bool flag_is_given(const struct arguments *arguments, const char *name)
{
	return flag_next(arguments, name, &(size_t){ 0 });
}

struct error *refuse_flags(const struct arguments *arguments, const struct flag *group,
			   const char *reason)
{
	for (const struct flag *flag = group; flag->name; flag++)
		if (flag_is_given(arguments, flag->name))
			return error_advise(error_new("--%s %s", flag->name, reason),
					    "see: sear %s --help", arguments->command->name);
	return NULL;
}

const char *flag_list(const struct arguments *arguments, const char *name)
{
	return flag_joined(arguments, name, ",");
}

const char *flag_joined(const struct arguments *arguments, const char *name, const char *between)
{
	struct buffer list = { 0 };
	size_t position = 0;
	for (const char *value; (value = flag_next(arguments, name, &position));)
		buffer_format(&list, "%s%s", list.count ? between : "", value);
	if (list.items)
		array_push(arguments->joined, buffer_text(&list));
	return list.items;
}

struct error *flag_refusal(const struct arguments *arguments, const char *name, const char *wanted)
{
	const char *text = flag_text(arguments, name);
	const char *variable = variable_of(arguments, name);
	struct error *err = variable && getenv(variable) == text
				    ? error_new("%s cannot be '%s'", variable, text)
				    : error_new("--%s cannot be '%s'", name, text);
	return error_advise(err, "give %s", wanted);
}

void flag_count(const struct arguments *arguments, const char *name, uint64_t *value,
		struct error **err)
{
	const char *text = flag_text(arguments, name);
	if (!*err && text && !parse_count(text, value))
		*err = flag_refusal(arguments, name, "a whole number, such as 20");
}

void flag_rate(const struct arguments *arguments, const char *name, uint64_t *value,
	       struct error **err)
{
	const char *text = flag_text(arguments, name);
	if (!*err && text && (!parse_rate(text, value) || !*value))
		*err = flag_refusal(arguments, name, "samples a second, such as 1000 or 4kHz");
}

void flag_duration(const struct arguments *arguments, const char *name, uint64_t *value,
		   struct error **err)
{
	const char *text = flag_text(arguments, name);
	if (!*err && text && !parse_duration(text, value))
		*err = flag_refusal(arguments, name, "a time, such as 2, 1.5s or 500ms");
}

void flag_percent(const struct arguments *arguments, const char *name, double *value,
		  struct error **err)
{
	const char *text = flag_text(arguments, name);
	if (!*err && text && !parse_percent(text, value))
		*err = flag_refusal(arguments, name, "a percentage, such as 0.5%");
}

void flag_share(const struct arguments *arguments, const char *name, double *value,
		struct error **err)
{
	flag_percent(arguments, name, value, err);
	if (!*err && *value > 100)
		*err = flag_refusal(arguments, name, "a percentage of at most 100");
}

// Sets *value to the index of the matching choice. If there is none, `list` gets all choices, for
// the error.
static bool find_choice(const struct choices *choices, const char *text, unsigned *value,
			struct buffer *list)
{
	const char *choice;
	for (unsigned i = 0; (choice = choice_at(choices, i)); i++) {
		if (strcasecmp(text, choice) == 0) {
			*value = i;
			return true;
		}
		buffer_format(list, "%s%s",
			      !i			  ? ""
			      : choice_at(choices, i + 1) ? ", "
							  : " or ",
			      choice);
	}
	return false;
}

void flag_choice(const struct arguments *arguments, const char *name, unsigned *value,
		 struct error **err)
{
	const char *text = flag_text(arguments, name);
	AUTO_BUFFER struct buffer list = { 0 };
	if (!*err && text &&
	    !find_choice(&command_flag_named(arguments->command, name)->choices, text, value,
			 &list))
		*err = flag_refusal(arguments, name, buffer_text(&list));
}

void operand_choice(const struct arguments *arguments, unsigned *value, struct error **err)
{
	const struct command *command = arguments->command;
	const char *text = arguments->operands[0];
	AUTO_BUFFER struct buffer list = { 0 };
	if (!*err && text && !find_choice(&command->operand_choices, text, value, &list))
		*err = error_advise(error_new("%s did not expect '%s'", command->name, text),
				    "give %s", buffer_text(&list));
}

struct error *no_command_to_run(const struct arguments *arguments)
{
	return error_advise(error_new("there is no command to run"),
			    "write: sear %s -- COMMAND [ARGUMENT...]", arguments->command->name);
}
