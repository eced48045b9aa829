#include "view/terminal.h"

#include <sys/ioctl.h>

#include "base/environment.h"
#include "base/text.h"

enum { MIN_WIDTH = 40, MAX_WIDTH = 10000 };

struct terminal terminal_of(int fd)
{
	struct terminal terminal = { strtoul(environment_value("COLUMNS") ?: "", NULL, 10), "", "",
				     "", "" };
	struct winsize size;
	if (!terminal.width && ioctl(fd, TIOCGWINSZ, &size) == 0)
		terminal.width = size.ws_col ? size.ws_col : 80;
	if (terminal.width)
		terminal.width =
			terminal.width < MIN_WIDTH ? MIN_WIDTH : MIN(terminal.width, MAX_WIDTH);
	if (isatty(fd) && !environment_value("NO_COLOR") &&
	    !text_equal(environment_value("TERM") ?: "", "dumb"))
		terminal = (struct terminal){ terminal.width, "\033[1m", "\033[2m", "\033[1;33m",
					      "\033[0m" };
	return terminal;
}

// Writes <…> and (…) for groups that lie this deep. False if the brackets do not pair up.
static bool elide_groups(const char *name, size_t least_depth, struct buffer *out)
{
	size_t depth = 0;
	out->count = 0;
	for (const char *at = name; *at; at++) {
		// A group after a space is a remark, and a Rust name may start with one.
		bool opens = (*at == '<' || *at == '(') && (depth || (at > name && at[-1] != ' '));
		depth -= depth && (*at == '>' || *at == ')');
		if (depth < least_depth)
			buffer_add_char(out, *at);
		if (opens && ++depth == least_depth && at[1] != ')')
			buffer_add_text(out, "…");
	}
	return depth == 0;
}

size_t text_add_shortened(struct buffer *out, const char *text, size_t room)
{
	AUTO_BUFFER struct buffer shorter = { 0 };
	const char *best = text;
	for (size_t depth = 2; depth && text_width(best) > room; depth--)
		best = elide_groups(text, depth, &shorter) ? buffer_text(&shorter) : text;
	return text_add_fitted(out, best, room);
}

void terminal_add_paragraph(const struct terminal *terminal, struct buffer *out, const char *style,
			    const char *label, size_t label_width, const char *text)
{
	buffer_format(out, "%s%s%s", style, label, terminal->plain);
	buffer_repeat(out, ' ', label_width - MIN(text_width(label), label_width));
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	size_t room = terminal->width ? terminal->width - MIN(label_width, terminal->width / 2)
				      : SIZE_MAX;
	size_t used = 0;
	for (char *rest = buffer_text(&printable), *word; (word = strsep(&rest, " "));) {
		if (used && used + 1 + text_width(word) > room) {
			buffer_add_char(out, '\n');
			buffer_repeat(out, ' ', label_width);
			used = 0;
		} else if (used) {
			buffer_add_char(out, ' ');
			used++;
		}
		used += text_add_fitted(out, word, room);
	}
	buffer_add_char(out, '\n');
}
