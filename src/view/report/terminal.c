#include "view/report/terminal.h"

#include <sys/ioctl.h>

#include "base/environment.h"
#include "base/text.h"

enum { MIN_WIDTH = 40, MAX_WIDTH = 10000, MAX_PADDED_NAME = 80 };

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

bool terminal_puts_names_last(const struct terminal *terminal, size_t name_width)
{
	return !terminal->width && name_width > MAX_PADDED_NAME;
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

static const char *elided(const char *text, size_t room, struct buffer *scratch)
{
	const char *best = text;
	for (size_t depth = 2; depth && text_width(best) > room; depth--)
		best = elide_groups(text, depth, scratch) ? buffer_text(scratch) : text;
	return best;
}

size_t text_add_shortened(struct buffer *out, const char *text, size_t room)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	return text_add_fitted(out, elided(text, room, &scratch), room);
}

size_t text_add_clipped(struct buffer *out, const char *text, size_t width)
{
	size_t start = out->count;
	text_add_printable(out, text);
	size_t used = text_width(buffer_text(out) + start);
	if (used <= width || !width) {
		out->count = width ? out->count : start;
		return width ? used : 0;
	}
	used = 0;
	for (out->count = start;;) {
		char character[8] = "";
		size_t length = utf8_decode(out->items + out->count, &(uint32_t){ 0 });
		memcpy(character, out->items + out->count, length);
		if (!length || used + text_width(character) >= width)
			break;
		used += text_width(character);
		out->count += length;
	}
	buffer_add_text(out, "…");
	return used + 1;
}

size_t text_add_last_part(struct buffer *out, const char *name, size_t room)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	const char *text = elided(name, room, &scratch);
	for (const char *scope;
	     text_width(text) > room && (scope = strstr(text, "::")) && scope[2];)
		text = scope + 2;
	return text_add_clipped(out, text, room);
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
