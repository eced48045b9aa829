#include "pmu/sysfs_events.h"

#include <ctype.h>

#include "base/text.h"

// A format such as "config:0-7,32-35" spreads a value over bits, lowest first.
static bool place_bits(const char *format, uint64_t value, struct event_code *code)
{
	if (!text_starts_with(format, "config"))
		return false;
	format += strlen("config");
	size_t word = isdigit((uint8_t)*format) ? *format++ - '0' : 0;
	if (word >= COUNT_OF(code->config) || *format != ':')
		return false;
	AUTO_ARRAY struct cpu_list bits = { 0 };
	cpu_list_parse(format + 1, &bits);
	array_for_each (bit, &bits) {
		if (*bit > 63)
			return false;
		code->config[word] =
			(code->config[word] & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	return !value;
}

static bool apply_field(const struct machine *machine, const char *source, const char *field,
			const char *value_text, struct event_code *code)
{
	char *end = "";
	uint64_t value = value_text ? strtoull(value_text, &end, 0) : 1;
	if (*end || end == value_text)
		return false;
	AUTO_FREE char *format =
		text_starts_with(field, "config")
			? string_format("%s:0-63", field)
			: machine_source_file(machine, "%s/format/%s", source, field);
	return format && place_bits(format, value, code);
}

// Some event sources spell their names with - and others with _, so both are tried.
static char *definition_of(const struct machine *machine, const char *source, const char *name)
{
	AUTO_FREE char *spelling = string_copy(name);
	char *definition = machine_source_file(machine, "%s/events/%s", source, name);
	for (const char *joint = "_-"; !definition && *joint; joint++) {
		for (char *at = spelling; *at; at++)
			*at = *at == '-' || *at == '_' ? *joint : (char)tolower((uint8_t)*at);
		definition = machine_source_file(machine, "%s/events/%s", source, spelling);
	}
	return definition;
}

static bool apply_terms(const struct machine *machine, const char *source, const char *terms,
			bool may_name_events, struct event_code *code)
{
	AUTO_FREE char *copy = string_copy(terms);
	for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
		const char *name = strsep(&value, "=");
		if (!*name || strchr(name, '/'))
			return false;
		AUTO_FREE char *definition =
			may_name_events && !value ? definition_of(machine, source, name) : NULL;
		if (definition ? !apply_terms(machine, source, definition, false, code)
			       : !apply_field(machine, source, name, value, code))
			return false;
	}
	return true;
}

bool sysfs_event_encode(const struct machine *machine, const char *source, const char *terms,
			struct event_code *out)
{
	AUTO_FREE char *type = machine_source_file(machine, "%s/type", source);
	if (!type)
		return false;
	*out = (struct event_code){ strtoul(type, NULL, 10) };
	return apply_terms(machine, source, terms, true, out);
}

bool sysfs_event_is_listed(const struct machine *machine, const char *source, const char *name,
			   struct event_code *out)
{
	AUTO_FREE char *definition =
		strpbrk(name, "/.") ? NULL : definition_of(machine, source, name);
	return definition && sysfs_event_encode(machine, source, definition, out);
}

double sysfs_event_scale(const struct machine *machine, const char *source, const char *name)
{
	AUTO_FREE char *scale = machine_source_file(machine, "%s/events/%s.scale", source, name);
	return scale ? strtod(scale, NULL) : 1;
}

static bool is_core_source(const struct machine *machine, const char *source)
{
	for (size_t i = 0; i < machine->pmu_count; i++)
		if (text_equal(machine->pmus[i].name, source))
			return true;
	return false;
}

void sysfs_events_visit(const struct machine *machine, event_name_visitor *visit, void *context)
{
	AUTO(string_list_release) struct string_list sources = { 0 };
	machine_source_names(machine, "", &sources);
	array_for_each (source, &sources) {
		AUTO_FREE char *folder = string_format("%s/events", *source);
		AUTO(string_list_release) struct string_list names = { 0 };
		machine_source_names(machine, folder, &names);
		array_for_each (name, &names) {
			// Files with a dot hold an event's scale or unit.
			AUTO_FREE char *definition =
				strchr(*name, '.') ? NULL : definition_of(machine, *source, *name);
			if (!definition)
				continue;
			AUTO_FREE char *qualified = string_format("%s/%s/", *source, *name);
			AUTO_FREE char *description = string_format("%s/%s/", *source, definition);
			visit(context, is_core_source(machine, *source) ? *name : qualified,
			      description);
		}
	}
}
