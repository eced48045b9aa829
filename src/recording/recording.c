#include "recording/recording.h"

#include <inttypes.h>

#include "base/text.h"
#include "recording/tables.h"

const char *const wait_kind_names[WAIT_KIND_COUNT] = { "", "[blocked]", "[waiting for a CPU]",
						       "[in the kernel]" };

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
	free(rec->hiding.stacks);
	free(rec->hiding.location_frames);
	free(rec->hiding.is_call_hidden);
	free(rec);
}

static void add_row(struct recording *rec, const char *key, const char *value)
{
	struct fact fact = { .key = recording_intern(rec, key) };
	fact.value = recording_intern(rec, value);
	array_push(&rec->facts, fact);
}

static const char *last_value(const struct recording *rec, const char *key)
{
	for (size_t i = rec->facts.count; i-- > 1;)
		if (text_equal(recording_text(rec, rec->facts.items[i].key), key))
			return recording_text(rec, rec->facts.items[i].value);
	return NULL;
}

static void set_value(struct recording *rec, const char *key, const char *value)
{
	const char *current = last_value(rec, key);
	if (!current || !text_equal(current, value))
		add_row(rec, key, value);
}

// The key as files spell it. Any type but these two is a mistake in the caller.
static const char *spelling(enum fact_key key, enum fact_type type, enum fact_type or_type)
{
	const struct fact_definition *definition = &fact_definitions[key];
	if (definition->type != type && definition->type != or_type)
		abort();
	return definition->key;
}

void recording_add_fact(struct recording *rec, enum fact_key key, const char *value)
{
	add_row(rec, spelling(key, TYPE_TEXT, TYPE_LIST), value);
}

void recording_set_number(struct recording *rec, enum fact_key key, uint64_t value)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRIu64, value);
	set_value(rec, spelling(key, TYPE_NUMBER, TYPE_FLAG), text);
}

void recording_copy_fact(struct recording *rec, const struct recording *from,
			 const struct fact *fact)
{
	add_row(rec, recording_text(from, fact->key), recording_text(from, fact->value));
}

static char *key_about(enum fact_key key, const char *name)
{
	return string_format("%s%s", spelling(key, TYPE_BY_NAME, TYPE_BY_NAME), name);
}

void recording_set_fact_about(struct recording *rec, enum fact_key key, const char *name,
			      const char *value)
{
	AUTO_FREE char *whole_key = key_about(key, name);
	if (!text_equal(last_value(rec, whole_key) ?: "", value))
		add_row(rec, whole_key, value);
}

const char *recording_fact_about(const struct recording *rec, enum fact_key key, const char *name)
{
	AUTO_FREE char *whole_key = key_about(key, name);
	return last_value(rec, whole_key);
}

void recording_add_note(struct recording *rec, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *note = string_vformat(format, arguments);
	va_end(arguments);
	size_t position = 0;
	for (const char *known; (known = recording_next_fact(rec, FACT_NOTE, &position));)
		if (text_equal(known, note))
			return;
	recording_add_fact(rec, FACT_NOTE, note);
}

const char *recording_fact(const struct recording *rec, enum fact_key key)
{
	return last_value(rec, fact_definitions[key].key);
}

uint64_t recording_number(const struct recording *rec, enum fact_key key)
{
	const char *text = last_value(rec, spelling(key, TYPE_NUMBER, TYPE_FLAG));
	return text ? strtoull(text, NULL, 10) : 0;
}

const char *recording_next_fact(const struct recording *rec, enum fact_key key, size_t *position)
{
	while (++*position < rec->facts.count) {
		const struct fact *fact = &rec->facts.items[*position];
		if (text_equal(recording_text(rec, fact->key), fact_definitions[key].key))
			return recording_text(rec, fact->value);
	}
	return NULL;
}

const char *recording_first_fact(const struct recording *rec, enum fact_key key)
{
	return recording_next_fact(rec, key, &(size_t){ 0 });
}

const char *fact_split_count(const char *value, uint64_t *count)
{
	char *name;
	*count = strtoull(value, &name, 10);
	return name + (*name == ' ');
}

const char *recording_next_region(const struct recording *rec, size_t *position, uint64_t *count)
{
	const char *value = recording_next_fact(rec, FACT_MARKED_REGION, position);
	return value ? fact_split_count(value, count) : NULL;
}

struct origin recording_origin(struct recording *rec, uint32_t process)
{
	uint32_t origin = rec->processes.items[process].origin;
	if (origin)
		return rec->origins.items[origin];
	AUTO_BUFFER struct buffer labels = { 0 };
	size_t position = 0;
	for (const char *label; (label = recording_next_fact(rec, FACT_LABEL, &position));)
		buffer_format(&labels, "%s\n", label);
	struct origin own = { .start_unix_ns = recording_number(rec, FACT_START_UNIX_NS) };
	own.host = recording_intern(rec, recording_fact(rec, FACT_HOST));
	own.labels = recording_intern(rec, buffer_text(&labels));
	return own;
}

bool origin_next_label(char **rest, char **key, char **value)
{
	*value = strsep(rest, "\n");
	*key = strsep(value, "=");
	return *value;
}

bool recording_module_is(const struct recording *rec, uint32_t module, const char *path)
{
	return text_equal(recording_text(rec, rec->modules.items[module].path), path);
}

const char *recording_module_name(const struct recording *rec, uint32_t module)
{
	const char *name = path_base_name(recording_text(rec, rec->modules.items[module].path));
	return *name ? name : "[unknown]";
}
