#include "base/json_writer.h"

#include "base/text.h"

static void break_line(struct json_writer *json)
{
	buffer_add_char(json->out, '\n');
	buffer_repeat(json->out, ' ', json->indent);
	json->breaks_line = false;
}

void json_add_prefix(struct json_writer *json, const char *key)
{
	if (json->follows_value)
		buffer_add(json->out, ", ", json->is_compact || json->breaks_line ? 1 : 2);
	if (json->breaks_line)
		break_line(json);
	if (!key)
		return;
	text_add_json(json->out, key);
	buffer_add(json->out, ": ", json->is_compact ? 1 : 2);
}

static void open_container(struct json_writer *json, const char *key, bool is_array)
{
	buffer_add_char(json_start_value(json, key), is_array ? '[' : '{');
	json->are_arrays = json->are_arrays << 1 | is_array;
	json->follows_value = false;
}

void json_open_object(struct json_writer *json, const char *key)
{
	open_container(json, key, false);
}

void json_open_array(struct json_writer *json, const char *key)
{
	open_container(json, key, true);
}

void json_close(struct json_writer *json)
{
	if (json->breaks_line)
		break_line(json);
	buffer_add_char(json->out, json->are_arrays & 1 ? ']' : '}');
	json->are_arrays >>= 1;
	json->follows_value = true;
}

void json_end(struct json_writer *json)
{
	json_close(json);
	buffer_add_char(json->out, '\n');
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
	if (text)
		text_add_json(json_start_value(json, key), text);
	else
		json_put_null(json, key);
}

void json_put_nonempty(struct json_writer *json, const char *key, const char *text)
{
	json_put_text(json, key, text && *text ? text : NULL);
}

void json_put_count_if(struct json_writer *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_put_count(json, key, value);
	else
		json_put_null(json, key);
}

void json_put_real_if(struct json_writer *json, const char *key, bool is_known, double value,
		      int digits)
{
	if (is_known)
		buffer_format(json_start_value(json, key), "%.*g", digits, value);
	else
		json_put_null(json, key);
}

void json_put_fixed_if(struct json_writer *json, const char *key, bool is_known, double value,
		       int decimals)
{
	if (is_known)
		buffer_format(json_start_value(json, key), "%.*f", decimals, value);
	else
		json_put_null(json, key);
}

void json_put_texts(struct json_writer *json, const char *key, char *const *texts, size_t count)
{
	JSON_PUT_ARRAY(json, key, count, json_put_text(json, NULL, texts[i]));
}
