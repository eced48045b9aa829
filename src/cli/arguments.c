#include "cli/arguments.h"

#include <strings.h>

#include "base/environment.h"
#include "base/quantity.h"
#include "base/text.h"

const struct flag common_flags[] = { { "help", 'h', NULL, "show this help" }, { 0 } };

void consider_suggestion(const char *typed, const char *candidate, const char **best)
{
	size_t distance = text_edit_distance(typed, candidate);
	bool is_close = distance <= 1 + (strlen(typed) > 3) ||
			(*typed && text_starts_with(candidate, typed));
	if (is_close && (!*best || distance < text_edit_distance(typed, *best)))
		*best = candidate;
}

// Looks a flag up by its name, or else by its letter.
static struct error *find_flag(const struct command *command, const char *name, char letter,
			       const struct flag **out)
{
	const char *suggestion = NULL;
	for (size_t i = 0; i <= MAX_FLAG_GROUPS; i++) {
		const struct flag *flag =
			i < MAX_FLAG_GROUPS ? command->flag_groups[i] : common_flags;
		for (; flag && flag->name; flag++) {
			if (name ? text_equal(flag->name, name) : flag->letter == letter) {
				*out = flag;
				return NULL;
			}
			if (name)
				consider_suggestion(name, flag->name, &suggestion);
		}
	}
	struct error *err = name ? error_new("%s has no flag --%s", command->name, name)
				 : error_new("%s has no flag -%c", command->name, letter);
	return suggestion ? error_advise(err, "did you mean --%s?", suggestion)
			  : error_advise(err, "see: sear %s --help", command->name);
}

// Takes the flag at **words and its value, and leaves *words at the last word that it used.
static struct error *parse_flag(char ***words, struct arguments *out)
{
	const char *word = **words;
	bool is_long = word[1] == '-';
	const char *attached = is_long ? strchr(word, '=') : word[2] ? word + 2 : NULL;
	AUTO_FREE char *name = is_long ? string_copy_n(word + 2, strcspn(word + 2, "=")) : NULL;
	const struct flag *flag;
	struct error *err = find_flag(out->command, name, word[1], &flag);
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
	for (size_t i = 0; i < MAX_FLAG_GROUPS; i++)
		for (const struct flag *flag = arguments->command->flag_groups[i];
		     flag && flag->name; flag++)
			if (text_equal(flag->name, name))
				return flag->variable;
	return NULL;
}

const char *flag_text(const struct arguments *arguments, const char *name)
{
	for (size_t i = arguments->flag_count; i--;)
		if (text_equal(arguments->flags[i].flag->name, name))
			return arguments->flags[i].value;
	const char *variable = variable_of(arguments, name);
	return variable ? environment_value(variable) : NULL;
}

bool flag_is_given(const struct arguments *arguments, const char *name)
{
	for (size_t i = 0; i < arguments->flag_count; i++)
		if (text_equal(arguments->flags[i].flag->name, name))
			return true;
	return false;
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
	struct buffer list = { 0 };
	for (size_t i = 0; i < arguments->flag_count; i++)
		if (text_equal(arguments->flags[i].flag->name, name))
			buffer_format(&list, "%s%s", list.count ? "," : "",
				      arguments->flags[i].value);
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

void flag_choice(const struct arguments *arguments, const char *name, const char *const *choices,
		 size_t count, unsigned *value, struct error **err)
{
	const char *text = flag_text(arguments, name);
	if (*err || !text)
		return;
	AUTO_BUFFER struct buffer list = { 0 };
	for (unsigned i = 0; i < count; i++) {
		if (strcasecmp(text, choices[i]) == 0) {
			*value = i;
			return;
		}
		buffer_format(&list, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", choices[i]);
	}
	*err = flag_refusal(arguments, name, buffer_text(&list));
}
