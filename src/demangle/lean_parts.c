#include "demangle/lean_parts.h"

#include <ctype.h>

#include "base/text.h"

// Reads xHH, uHHHH or UHHHHHHHH and returns its length, or 0 if there is none.
static size_t read_escape(const char *at, const char *end, uint32_t *code_point)
{
	size_t digits = *at == 'x' ? 2 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
	if (!digits || (size_t)(end - at) <= digits)
		return 0;
	uint32_t value = 0;
	for (size_t i = 1; i <= digits; i++) {
		if (!isxdigit((uint8_t)at[i]) || isupper((uint8_t)at[i]))
			return 0;
		value = value << 4 | (at[i] <= '9' ? at[i] - '0' : at[i] - 'a' + 10);
	}
	*code_point = value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff) ? 0 : value;
	return digits + 1;
}

// Ends the part that began at *start in the storage.
static void emit(struct lean_parts *out, size_t *start, bool is_number)
{
	struct lean_part part = { out->storage.items + *start, out->storage.count - *start,
				  is_number };
	array_push(&out->list, part);
	buffer_add_char(&out->storage, '\0');
	*start = out->storage.count;
}

static const char *decode_number(const char *at, const char *end, struct lean_parts *out)
{
	size_t start = out->storage.count;
	while (at + 1 < end && *at == '0' && isdigit((uint8_t)at[1]))
		at++;
	while (at < end && isdigit((uint8_t)*at))
		buffer_add_char(&out->storage, *at++);
	emit(out, &start, true);
	return at + MIN(end - at, 2);
}

// Decodes string parts up to the end, or up to a part that starts with a digit.
static const char *decode_strings(const char *at, const char *end, struct lean_parts *out)
{
	size_t start = out->storage.count;
	for (;;) {
		size_t underscores = 0;
		for (; at < end && *at == '_'; at++)
			underscores++;
		bool separator = underscores % 2;
		if (at == end || (separator && isdigit((uint8_t)*at))) {
			buffer_repeat(&out->storage, '_', underscores / 2);
			emit(out, &start, false);
			return at;
		}
		if (!underscores) {
			const char *next = memchr(at, '_', end - at) ?: end;
			buffer_add(&out->storage, at, next - at);
			at = next;
			continue;
		}
		uint32_t code_point = 0;
		size_t escape = separator ? read_escape(at, end, &code_point) : 0;
		if (separator && !escape)
			emit(out, &start, false);
		buffer_repeat(&out->storage, '_', underscores / 2);
		if (escape)
			utf8_add(&out->storage, code_point);
		else
			buffer_add_char(&out->storage, *at);
		at += escape ? escape : 1;
	}
}

void lean_decode(const char *encoded, size_t size, struct lean_parts *out)
{
	out->list.count = 0;
	out->storage.count = 0;
	// Parts point into the storage, so it gets all its room now: the bytes and a NUL for each.
	array_reserve(&out->storage, 2 * size + 2);
	const char *end = encoded + size;
	for (const char *at = encoded; at < end;) {
		if (end - at >= 2 && at[0] == '0' && at[1] == '0')
			at = decode_strings(at + 2, end, out);
		else if (isdigit((uint8_t)*at))
			at = decode_number(at, end, out);
		else
			at = decode_strings(at, end, out);
	}
}

void lean_parts_release(struct lean_parts *parts)
{
	free(parts->list.items);
	free(parts->storage.items);
}

static uint32_t next_character(const struct lean_part *part, size_t *at)
{
	uint32_t c;
	size_t length = utf8_decode(part->text + *at, &c);
	*at += length ? length : 1;
	return c;
}

static void encode_characters(struct buffer *out, const struct lean_part *part)
{
	for (size_t at = 0; at < part->size;) {
		uint32_t c = next_character(part, &at);
		if (c < 0x80 && isalnum((int)c))
			buffer_add_char(out, (char)c);
		else if (c == '_')
			buffer_add_text(out, "__");
		else
			buffer_format(out,
				      c < 0x100	    ? "_x%02x"
				      : c < 0x10000 ? "_u%04x"
						    : "_U%08x",
				      c);
	}
}

// Whether this encoded string would be misread without "00" in front.
static bool is_ambiguous(const char *encoded)
{
	encoded += strspn(encoded, "_");
	uint32_t unused;
	return !*encoded || isdigit((uint8_t)*encoded) ||
	       read_escape(encoded, encoded + strlen(encoded), &unused);
}

void lean_encode(struct buffer *out, const struct lean_part_list *parts)
{
	AUTO_BUFFER struct buffer one = { 0 };
	bool after_underscore = false;
	array_for_each (part, parts) {
		if (part != parts->items)
			buffer_add_char(out, '_');
		one.count = 0;
		encode_characters(&one, part);
		if (part->is_number)
			buffer_add_char(&one, '_');
		else if (after_underscore || is_ambiguous(buffer_text(&one)))
			buffer_add_text(out, "00");
		buffer_add(out, one.items, one.count);
		after_underscore = part->size && part->text[part->size - 1] == '_';
	}
}

bool lean_encodes_as(const struct lean_part_list *parts, const char *encoded, size_t size)
{
	AUTO_BUFFER struct buffer whole = { 0 };
	lean_encode(&whole, parts);
	return whole.count == size && memcmp(buffer_text(&whole), encoded, size) == 0;
}

struct range {
	uint32_t first, last;
};

static bool in_ranges(uint32_t c, const struct range *ranges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (c >= ranges[i].first && c <= ranges[i].last)
			return true;
	return false;
}

bool lean_starts_identifier(uint32_t c)
{
	static const struct range letters[] = {
		{ 'a', 'z' },	    { 'A', 'Z' },	  { '_', '_' },	    { 0xc0, 0xd6 },
		{ 0xd8, 0xf6 },	    { 0xf8, 0x17f },	  { 0x391, 0x39f }, { 0x3a1, 0x3a2 },
		{ 0x3a4, 0x3a9 },   { 0x3b1, 0x3ba },	  { 0x3bc, 0x3fb }, { 0x1f00, 0x1ffe },
		{ 0x2100, 0x214f }, { 0x1d49c, 0x1d59f },
	};
	return in_ranges(c, letters, COUNT_OF(letters));
}

bool lean_continues_identifier(uint32_t c)
{
	static const struct range not_first[] = {
		{ '0', '9' },	    { '\'', '\'' },	{ '!', '!' },	    { '?', '?' },
		{ 0x2080, 0x2089 }, { 0x2090, 0x209c }, { 0x1d62, 0x1d6a }, { 0x2c7c, 0x2c7c },
	};
	return lean_starts_identifier(c) || in_ranges(c, not_first, COUNT_OF(not_first));
}

bool lean_part_is_identifier(const struct lean_part *part)
{
	for (size_t at = 0; at < part->size;) {
		if ((uint8_t)((part->text[at] | 0x20) - 'a') < 26) {
			at++;
			continue;
		}
		bool first = at == 0;
		uint32_t c = next_character(part, &at);
		if (first ? !lean_starts_identifier(c) : !lean_continues_identifier(c))
			return false;
	}
	return part->size > 0;
}

static bool contains(const struct lean_part *part, const char *text)
{
	return memmem(part->text, part->size, text, strlen(text));
}

// Lean prints hygienic and inaccessible names, and pseudo-syntax, without quoting.
static bool may_quote(const struct lean_part_list *parts)
{
	if (lean_part_starts_with(parts->items, "#") || lean_part_starts_with(parts->items, "?"))
		return false;
	for (size_t i = parts->count; i--;) {
		const struct lean_part *last = &parts->items[i];
		if (!last->is_number)
			return !lean_part_is(last, "_hyg") &&
			       !lean_part_is(last, "_inaccessible") && !contains(last, "✝");
	}
	return true;
}

void lean_print(struct buffer *out, const struct lean_part_list *parts)
{
	bool quoting = parts->count && may_quote(parts);
	array_for_each (part, parts) {
		if (part != parts->items)
			buffer_add_char(out, '.');
		bool quoted = quoting && !part->is_number && !lean_part_is_identifier(part) &&
			      !contains(part, "»");
		buffer_add_text(out, quoted ? "«" : "");
		buffer_add(out, part->text, part->size);
		buffer_add_text(out, quoted ? "»" : "");
	}
}
