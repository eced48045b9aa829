#include "cli/messages.h"

#include "base/output.h"
#include "base/text.h"

static void print_line(const char *prefix, const char *text)
{
	AUTO_BUFFER struct buffer line = { 0 };
	text_add_printable(&line, text);
	fprintf(stderr, "%s%s\n", prefix, buffer_text(&line));
}

static void print_formatted(const char *prefix, const char *format, va_list arguments)
{
	AUTO_FREE char *text = string_vformat(format, arguments);
	print_line(prefix, text);
}

void print_plain(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted("", format, arguments);
	va_end(arguments);
}

void print_message(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted("sear: ", format, arguments);
	va_end(arguments);
}

void print_error(const struct error *err)
{
	print_line("sear: ", err->message);
	if (err->advice)
		print_line("      ", err->advice);
}

struct error *print_answer(const char *line)
{
	AUTO(output_drop) struct output *out = output_to_fd(STDOUT_FILENO, "standard output");
	buffer_format(&out->pending, "%s\n", line);
	return output_finish(out);
}

char *shell_word(const char *text)
{
	struct buffer word = { 0 };
	text_add_shell_word(&word, text);
	return buffer_take_text(&word);
}
