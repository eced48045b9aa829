#include "base/encoding.h"

#include <iconv.h>

static const char *wide_encoding_of(const struct buffer *bytes)
{
	static const struct {
		const char *mark, *name;
		size_t size;
	} encodings[] = { { "\xff\xfe\0\0", "UTF-32", 4 },
			  { "\0\0\xfe\xff", "UTF-32", 4 },
			  { "\xff\xfe", "UTF-16", 2 },
			  { "\xfe\xff", "UTF-16", 2 } };
	for (size_t i = 0; i < COUNT_OF(encodings); i++)
		if (bytes->count >= encodings[i].size &&
		    memcmp(bytes->items, encodings[i].mark, encodings[i].size) == 0)
			return encodings[i].name;
	return NULL;
}

bool is_wide_text(const struct buffer *bytes)
{
	return wide_encoding_of(bytes);
}

struct error *narrow_text(struct buffer *bytes, const char *path)
{
	const char *encoding = wide_encoding_of(bytes);
	if (!encoding)
		return NULL;
	iconv_t converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)converter == -1)
		return error_advise(
			error_new("%s is in %s, which this system cannot convert", path, encoding),
			"save it as UTF-8");
	// Two bytes become at most three.
	size_t room = bytes->count / 2 * 3;
	struct buffer narrow = { must_alloc(room), 0, room };
	char *from = bytes->items;
	char *to = narrow.items;
	size_t left = bytes->count;
	iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	size_t converted = bytes->count - left;
	narrow.count = to - narrow.items;
	free(bytes->items);
	*bytes = narrow;
	if (!left)
		return NULL;
	return error_advise(error_new("%s starts as %s text, but is damaged at byte %zu", path,
				      encoding, converted),
			    "save it again, as UTF-8");
}
