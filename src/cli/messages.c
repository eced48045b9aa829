#include "cli/messages.h"

#include "base/output.h"
#include "base/text.h"
#include "view/report/terminal.h"

#define PREFIX "sear: "
#define INDENT "      "

// A line may break at any space, but not within a command that ends the message, which the reader
// may want to copy. Nothing is cut, so a long path runs past the width.
static size_t unbroken_length(const char *text, const char *start)
{
	bool follows_colon = start - text >= 2 && start[-2] == ':';
	bool is_command = text_starts_with(start, "sear ") || text_starts_with(start, "sudo ");
	return follows_colon && is_command ? strlen(start) : strcspn(start, " ");
}

static void wrap(struct buffer *out, const char *text, size_t room)
{
	size_t used = 0;
	for (const char *at = text;; at++) {
		AUTO_FREE char *part = string_copy_n(at, unbroken_length(text, at));
		if (used && *part && used + 1 + text_width(part) > room) {
			buffer_add_text(out, "\n" INDENT);
			used = 0;
		} else if (at > text) {
			buffer_add_char(out, ' ');
			used++;
		}
		buffer_add_text(out, part);
		used += text_width(part);
		at += strlen(part);
		if (!*at)
			return;
	}
}

// In a pipe or a file a message stays one line, whatever COLUMNS says, so that scripts can find it.
static void print_wrapped(const char *prefix, const char *text)
{
	size_t width = isatty(STDERR_FILENO) ? terminal_of(STDERR_FILENO).width : 0;
	AUTO_BUFFER struct buffer printable = { 0 };
	AUTO_BUFFER struct buffer lines = { 0 };
	text_add_printable(&printable, text);
	wrap(&lines, buffer_text(&printable), width ? width - strlen(prefix) : SIZE_MAX);
	fprintf(stderr, "%s%s\n", prefix, buffer_text(&lines));
}

void print_plain(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = string_vformat(format, arguments);
	va_end(arguments);
	AUTO_BUFFER struct buffer line = { 0 };
	text_add_printable(&line, text);
	fprintf(stderr, "%s\n", buffer_text(&line));
}

void print_message(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = string_vformat(format, arguments);
	va_end(arguments);
	print_wrapped(PREFIX, text);
}

void print_error(const struct error *err)
{
	print_wrapped(PREFIX, err->message);
	if (err->advice)
		print_wrapped(INDENT, err->advice);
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
