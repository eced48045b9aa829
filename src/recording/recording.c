#include "recording/recording.h"

#include <inttypes.h>

#include "base/text.h"
#include "recording/tables.h"

struct recording *recording_new(void)
{
	struct recording *rec = NEW(struct recording);
	for (size_t i = 0; i < TABLE_COUNT; i++)
		table_extend(rec, &tables[i], tables[i].reserved_rows);
	return rec;
}

void recording_free(struct recording *rec)
{
	if (!rec)
		return;
	intern_release(&rec->strings);
	for (size_t i = 0; i < TABLE_COUNT; i++)
		free(table_rows(rec, &tables[i]).items);
	free(rec);
}

void recording_add_fact(struct recording *rec, const char *key, const char *value)
{
	struct fact fact = { .key = recording_intern(rec, key) };
	fact.value = recording_intern(rec, value);
	array_push(&rec->facts, fact);
}

void recording_set_number(struct recording *rec, const char *key, uint64_t value)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRIu64, value);
	const char *current = recording_fact(rec, key);
	if (!current || !text_equal(current, text))
		recording_add_fact(rec, key, text);
}

void recording_add_note(struct recording *rec, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *note = string_vformat(format, arguments);
	va_end(arguments);
	size_t position = 0;
	for (const char *known; (known = recording_next_fact(rec, "note", &position));)
		if (text_equal(known, note))
			return;
	recording_add_fact(rec, "note", note);
}

const char *recording_fact(const struct recording *rec, const char *key)
{
	for (size_t i = rec->facts.count; i-- > 1;)
		if (text_equal(recording_text(rec, rec->facts.items[i].key), key))
			return recording_text(rec, rec->facts.items[i].value);
	return NULL;
}

uint64_t recording_number(const struct recording *rec, const char *key)
{
	const char *text = recording_fact(rec, key);
	return text ? strtoull(text, NULL, 10) : 0;
}

const char *recording_next_fact(const struct recording *rec, const char *key, size_t *position)
{
	while (++*position < rec->facts.count) {
		const struct fact *fact = &rec->facts.items[*position];
		if (text_equal(recording_text(rec, fact->key), key))
			return recording_text(rec, fact->value);
	}
	return NULL;
}

const char *recording_next_region(const struct recording *rec, size_t *position, uint64_t *count)
{
	const char *text = recording_next_fact(rec, "marked_region", position);
	if (!text)
		return NULL;
	char *name;
	*count = strtoull(text, &name, 10);
	return name + (*name == ' ');
}

struct origin recording_origin(struct recording *rec, uint32_t process)
{
	uint32_t origin = rec->processes.items[process].origin;
	if (origin)
		return rec->origins.items[origin];
	AUTO_BUFFER struct buffer labels = { 0 };
	size_t position = 0;
	for (const char *label; (label = recording_next_fact(rec, "label", &position));)
		buffer_format(&labels, "%s\n", label);
	struct origin own = { .start_unix_ns = recording_number(rec, "start_unix_ns") };
	own.host = recording_intern(rec, recording_fact(rec, "host"));
	own.labels = recording_intern(rec, buffer_text(&labels));
	return own;
}

bool origin_next_label(char **rest, char **key, char **value)
{
	*value = strsep(rest, "\n");
	*key = strsep(value, "=");
	return *value;
}

const char *recording_module_name(const struct recording *rec, uint32_t module)
{
	const char *name = path_base_name(recording_text(rec, rec->modules.items[module].path));
	return *name ? name : "[unknown]";
}
