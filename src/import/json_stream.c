#include "import/json_stream.h"

#include "base/text.h"

// Jansson counts its position in an int, and its trees are many times larger than their text.
enum { MAX_VALUE_MIB = 256 };

struct json_stream json_stream_of(const struct import_source *source)
{
	return (struct json_stream){ source->bytes, text_after_bom(source->bytes),
				     source->bytes + source->size };
}

bool json_stream_is_at_end(struct json_stream *stream)
{
	stream->at += strspn(stream->at, " \t\r\n");
	return stream->at == stream->end;
}

bool json_stream_take(struct json_stream *stream, char mark)
{
	bool is_next = !stream->fault && !json_stream_is_at_end(stream) && *stream->at == mark;
	stream->at += is_next;
	return is_next;
}

static struct error *damage(const struct json_stream *stream, size_t ahead, const char *what)
{
	return error_advise(error_new("its JSON is damaged at byte %zu: %s",
				      stream->at - stream->start + ahead, what),
			    "copy it again, or profile again");
}

bool json_stream_expect(struct json_stream *stream, char mark)
{
	if (!json_stream_take(stream, mark) && !stream->fault) {
		AUTO_FREE char *what = string_format("'%c' expected", mark);
		stream->fault = damage(stream, 0, what);
	}
	return !stream->fault;
}

json_t *json_stream_value(struct json_stream *stream)
{
	if (stream->fault)
		return NULL;
	size_t size = MIN((size_t)(stream->end - stream->at), (size_t)MAX_VALUE_MIB << 20);
	json_error_t problem;
	json_t *value = json_loadb(stream->at, size,
				   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK |
					   JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL,
				   &problem);
	if (value)
		stream->at += problem.position;
	else if (json_error_code(&problem) == json_error_stack_overflow)
		stream->fault =
			error_advise(error_new("its JSON is nested past the limit of %d levels",
					       JSON_PARSER_MAX_DEPTH),
				     "no profile is that deep; copy it again, or profile again");
	else if (problem.position == MAX_VALUE_MIB << 20)
		stream->fault = error_advise(
			error_new("one value in its JSON goes past the limit of %d MiB",
				  MAX_VALUE_MIB),
			"keep only its traceEvents, as with jq");
	else
		stream->fault = damage(stream, problem.position, problem.text);
	return value;
}
