// The declarations are a small part of the file, at its start. A toolchain has 2,400 such files, so
// this reads no further than it must, and builds no tree of JSON values.
#include "symbols/ilean.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/text.h"

enum { FIRST_READ = 8 << 10, MAX_READ = 128 << 20, MAX_DIGITS = 9 };

// The next byte that is no space, or 0 at the end.
static uint8_t peek(struct cursor *c)
{
	while (cursor_left(c) && isspace(*c->at))
		c->at++;
	return cursor_left(c) ? *c->at : 0;
}

static bool accept(struct cursor *c, char wanted)
{
	bool is_there = peek(c) == (uint8_t)wanted;
	c->at += is_there;
	return is_there;
}

// Gives the bytes between the quotes, with their escapes.
static bool read_string(struct cursor *c, const char **text, size_t *size)
{
	if (!accept(c, '"'))
		return false;
	*text = (const char *)c->at;
	for (uint8_t byte; (byte = cursor_u8(c)) != '"';)
		if (byte < ' ' || (byte == '\\' && !cursor_u8(c)))
			return false;
	*size = (const char *)c->at - 1 - *text;
	return true;
}

static bool read_name(struct cursor *c, struct ilean *ilean, struct ilean_declaration *out)
{
	if (!read_string(c, &out->name, &out->name_size))
		return false;
	if (!memchr(out->name, '\\', out->name_size))
		return true;
	json_auto_t *plain = json_loadb(out->name - 1, out->name_size + 2, JSON_DECODE_ANY, NULL);
	struct interned kept =
		intern_get(&ilean->unescaped_names,
			   intern_text(&ilean->unescaped_names, json_string_value(plain)));
	out->name = kept.bytes;
	out->name_size = kept.size;
	return plain;
}

static bool read_number(struct cursor *c, uint32_t *out)
{
	size_t digits = 0;
	peek(c);
	for (*out = 0; digits < MAX_DIGITS && cursor_left(c) && isdigit(*c->at); digits++)
		*out = *out * 10 + (cursor_u8(c) - '0');
	return digits;
}

static bool read_position(struct cursor *c, char before, struct ilean_position *out)
{
	return accept(c, before) && read_number(c, &out->line) && accept(c, ',') &&
	       read_number(c, &out->column);
}

static bool read_declarations(struct cursor *c, struct ilean *ilean)
{
	if (!accept(c, '{'))
		return false;
	if (accept(c, '}'))
		return true;
	do {
		struct ilean_declaration one;
		if (!read_name(c, ilean, &one) || !accept(c, ':') ||
		    !read_position(c, '[', &one.start) || !read_position(c, ',', &one.end) ||
		    !read_position(c, ',', &one.name_start) ||
		    !read_position(c, ',', &one.name_end) || !accept(c, ']'))
			return false;
		array_push(&ilean->declarations, one);
	} while (accept(c, ','));
	return accept(c, '}');
}

// Moves past a value and the comma that follows it.
static bool skip_value(struct cursor *c)
{
	const char *text;
	size_t size;
	for (size_t depth = 0; peek(c);) {
		if (*c->at == '"') {
			if (!read_string(c, &text, &size))
				return false;
			continue;
		}
		uint8_t byte = cursor_u8(c);
		if (byte == ',' && !depth)
			return true;
		depth += byte == '{' || byte == '[';
		if ((byte == '}' || byte == ']') && !depth--)
			return false;
	}
	return false;
}

static bool read_index(struct cursor *c, struct ilean *ilean)
{
	const char *key;
	size_t size;
	if (!accept(c, '{'))
		return false;
	while (read_string(c, &key, &size) && accept(c, ':')) {
		if (size == strlen("decls") && memcmp(key, "decls", size) == 0)
			return read_declarations(c, ilean);
		if (!skip_value(c))
			break;
	}
	return false;
}

static bool ilean_parse(struct ilean *ilean)
{
	const char *text = buffer_text(&ilean->bytes);
	struct cursor c = cursor_over(text, ilean->bytes.count);
	cursor_bytes(&c, text_after_bom(text) - text);
	ilean->declarations.count = 0;
	if (read_index(&c, ilean))
		return true;
	ilean->declarations.count = 0;
	return false;
}

bool ilean_read(const char *path, struct ilean *ilean)
{
	struct buffer *bytes = &ilean->bytes;
	struct stat info;
	bytes->count = ilean->declarations.count = 0;
	if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
		return false;
	AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	for (size_t wanted = FIRST_READ; fd >= 0 && wanted <= MAX_READ; wanted *= 4) {
		array_reserve(bytes, wanted + 1);
		ssize_t got = TEMP_FAILURE_RETRY(
			read(fd, bytes->items + bytes->count, wanted - bytes->count));
		if (got <= 0)
			break;
		bytes->count += got;
		if (ilean_parse(ilean))
			return true;
	}
	return false;
}

void ilean_release(struct ilean *ilean)
{
	free(ilean->declarations.items);
	free(ilean->bytes.items);
	intern_release(&ilean->unescaped_names);
}
