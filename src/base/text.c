#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <wchar.h>

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	return length >= strlen(suffix) && text_equal(text + length - strlen(suffix), suffix);
}

bool text_ends_with_any_case(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	return length >= strlen(suffix) && strcasecmp(text + length - strlen(suffix), suffix) == 0;
}

const char *path_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

// Takes the last name that no ".." cancels off the path from `start` to *end. Returns its size, and
// leaves *end at its first character. Returns 0 if none is left.
static size_t take_last_name(const char *start, const char **end)
{
	for (size_t cancelled = 0; *end > start;) {
		const char *name_end = *end - ((*end)[-1] == '/');
		const char *slash = memrchr(start, '/', name_end - start);
		*end = slash ? slash + 1 : start;
		size_t size = name_end - *end;
		if (!size || (size == 1 && **end == '.'))
			continue;
		if (size == 2 && text_starts_with(*end, ".."))
			cancelled++;
		else if (cancelled)
			cancelled--;
		else
			return size;
	}
	return 0;
}

bool paths_may_be_same(const char *a, const char *b)
{
	for (const char *a_end = a + strlen(a), *b_end = b + strlen(b);;) {
		size_t a_size = take_last_name(a, &a_end);
		size_t b_size = take_last_name(b, &b_end);
		if (!a_size || !b_size)
			return true;
		if (a_size != b_size || memcmp(a_end, b_end, a_size) != 0)
			return false;
	}
}

size_t utf8_decode(const char *text, uint32_t *code_point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	*code_point = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
		return 0;
	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t value = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return length;
}

void utf8_add(struct buffer *out, uint32_t code_point)
{
	static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
	buffer_add_char(out, (char)(lead[more] | code_point >> (6 * more)));
	while (more--)
		buffer_add_char(out, (char)(0x80 | (code_point >> (6 * more) & 0x3f)));
}

static bool is_control(uint32_t c)
{
	bool breaks_or_reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || breaks_or_reorders || c == 0xfffe ||
	       c == 0xffff;
}

void text_add_printable(struct buffer *out, const char *text)
{
	while (*text) {
		uint32_t c;
		size_t length = utf8_decode(text, &c);
		if (length && !is_control(c)) {
			buffer_add(out, text, length);
			text += length;
		} else {
			buffer_format(out, "\\x%02x", (uint8_t)*text++);
		}
	}
}

// Output is UTF-8 whatever the user's locale is, so widths come from a locale of our own.
static size_t character_width(uint32_t c)
{
	static _Thread_local locale_t utf8;
	if (c < 0x300)
		return 1;
	if (!utf8)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	locale_t previous = uselocale(utf8);
	int width = wcwidth((wchar_t)c);
	uselocale(previous);
	return width < 0 ? 1 : width;
}

// Steps over one character and returns its width.
static size_t step(const char **text)
{
	uint32_t c;
	size_t length = utf8_decode(*text, &c);
	*text += length ? length : 1;
	return character_width(c);
}

size_t text_width(const char *text)
{
	size_t width = 0;
	while (*text)
		width += step(&text);
	return width;
}

size_t text_add_fitted(struct buffer *out, const char *text, size_t width)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	const char *start = buffer_text(&printable);
	size_t remaining = text_width(start);
	if (remaining <= width) {
		buffer_add_text(out, start);
		return remaining;
	}
	if (!width)
		return 0;
	const char *at = start;
	size_t head = 0;
	for (const char *next = at;; at = next) {
		size_t columns = step(&next);
		if (head + columns > (width - 1) * 2 / 3)
			break;
		head += columns;
	}
	buffer_add(out, start, at - start);
	buffer_add_text(out, "…");
	for (remaining -= head; head + 1 + remaining > width;)
		remaining -= step(&at);
	buffer_add_text(out, at);
	return head + 1 + remaining;
}

void text_add_json(struct buffer *out, const char *text)
{
	buffer_add_char(out, '"');
	while (*text) {
		// Most texts are plain ASCII, which is copied in one piece.
		const char *plain = text;
		while ((uint8_t)*text >= ' ' && (uint8_t)*text <= '~' && *text != '"' &&
		       *text != '\\')
			text++;
		buffer_add(out, plain, text - plain);
		if (!*text)
			break;
		uint32_t c;
		size_t length = utf8_decode(text, &c);
		if (!length) {
			utf8_add(out, 0xfffd);
		} else if (is_control(c)) {
			buffer_format(out, "\\u%04x", c);
		} else {
			if (c == '"' || c == '\\')
				buffer_add_char(out, '\\');
			buffer_add(out, text, length);
		}
		text += length ? length : 1;
	}
	buffer_add_char(out, '"');
}

void text_add_xml(struct buffer *out, const char *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	text_add_printable(&printable, text);
	array_for_each (c, &printable) {
		if (strchr("<>&\"'", *c))
			buffer_format(out, "&#%d;", *c);
		else
			buffer_add_char(out, *c);
	}
}

void text_add_percent_encoded(struct buffer *out, const char *text)
{
	for (; *text; text++) {
		if (isalnum((uint8_t)*text) || strchr("-._~", *text))
			buffer_add_char(out, *text);
		else
			buffer_format(out, "%%%02X", (uint8_t)*text);
	}
}

void text_add_csv(struct buffer *out, const char *text)
{
	AUTO_BUFFER struct buffer cell = { 0 };
	char first = text[strspn(text, " ")];
	if (first && strchr("=+-@", first))
		buffer_add_char(&cell, '\'');
	text_add_printable(&cell, text);
	bool quoted = strpbrk(buffer_text(&cell), ",;\"");
	buffer_repeat(out, '"', quoted);
	array_for_each (c, &cell)
		buffer_repeat(out, *c, *c == '"' ? 2 : 1);
	buffer_repeat(out, '"', quoted);
}

void text_add_shell_word(struct buffer *out, const char *text)
{
	bool plain = *text;
	for (const char *c = text; *c; c++)
		plain = plain && (isalnum((uint8_t)*c) || strchr("_-+=.,/:@%", *c));
	buffer_repeat(out, '\'', !plain);
	for (; *text; text++) {
		if (*text == '\'')
			buffer_add_text(out, "'\\'");
		buffer_add_char(out, *text);
	}
	buffer_repeat(out, '\'', !plain);
}

void text_add_count(struct buffer *out, uint64_t count)
{
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			buffer_add_char(out, ',');
		buffer_add_char(out, digits[i]);
	}
}

// Each unit is `step` times the one before it. They end with NULL.
static void add_scaled(struct buffer *out, uint64_t amount, unsigned step, const char *const *unit)
{
	if (amount < step) {
		buffer_format(out, "%" PRIu64 " %s", amount, *unit);
		return;
	}
	double value = (double)amount;
	for (; value >= step - 0.005 && unit[1]; unit++)
		value /= step;
	buffer_format(out, "%.2f %s", value, *unit);
}

void text_add_duration(struct buffer *out, uint64_t ns)
{
	add_scaled(out, ns, 1000, (const char *const[]){ "ns", "µs", "ms", "s", NULL });
}

void text_add_bytes(struct buffer *out, uint64_t bytes)
{
	add_scaled(out, bytes, 1024,
		   (const char *const[]){ "B", "KiB", "MiB", "GiB", "TiB", NULL });
}

size_t text_edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	AUTO_FREE size_t *row = must_zalloc(length + 1, sizeof(*row));
	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= length; j++) {
			size_t replace =
				diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
			size_t insert_or_delete = MIN(row[j], row[j - 1]) + 1;
			diagonal = row[j];
			row[j] = MIN(replace, insert_or_delete);
		}
	}
	return row[length];
}
