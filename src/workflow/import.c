#include "workflow/import.h"

#include <strings.h>

#include "analysis/profile/kind.h"
#include "base/text.h"
#include "elf/search.h"
#include "import/metrics.h"
#include "recording/writer.h"
#include "symbols/resymbolize.h"
#include "symbols/symbolize.h"

#define NAMELESS "addresses in place of names"

struct module_state {
	bool lacks_something, has_a_name;
	bool has_no_addresses; // as in a callgrind file of lines only
};

static struct module_state *survey(const struct recording *rec)
{
	struct module_state *states = must_zalloc(rec->modules.count, sizeof(*states));
	for (size_t id = 1; id < rec->locations.count; id++) {
		const struct frame *frame = &rec->frames.items[rec->location_frames.items[id]];
		struct module_state *state = &states[rec->locations.items[id].module];
		bool has_name = rec->functions.items[frame->function].symbol;
		state->lacks_something |= !has_name || !frame->line;
		state->has_a_name |= has_name;
		state->has_no_addresses |= !rec->locations.items[id].address;
	}
	return states;
}

static struct binary *find_again(struct recording *rec, uint32_t id)
{
	const struct module *module = &rec->modules.items[id];
	struct binary *binary = NULL;
	if (module->kind == MODULE_ELF || (module->kind == MODULE_UNREADABLE && module->build_id))
		error_free(module_reopen(rec, module, &binary));
	if (module->kind == MODULE_ELF)
		return binary ?: binary_find_names(recording_text(rec, module->build_id));
	if (binary)
		module_adopt_binary(rec, id, binary);
	return binary;
}

// Drops those facts under `key` whose value holds this text.
static void drop_facts(struct recording *rec, enum fact_key key, const char *value)
{
	size_t kept = 1;
	for (size_t i = 1; i < rec->facts.count; i++) {
		struct fact fact = rec->facts.items[i];
		if (fact_key_of(recording_text(rec, fact.key)) != key ||
		    !strstr(recording_text(rec, fact.value), value))
			rec->facts.items[kept++] = fact;
	}
	rec->facts.count = kept;
}

static void renew_notes(struct recording *rec)
{
	drop_facts(rec, FACT_NOTE, NAMELESS);
	AUTO_FREE struct module_state *states = survey(rec);
	AUTO_BUFFER struct buffer list = { 0 };
	for (uint32_t id = 1; id < rec->modules.count; id++)
		if (states[id].lacks_something && !states[id].has_a_name &&
		    *recording_text(rec, rec->modules.items[id].path) == '/')
			buffer_format(&list, "%s%s", list.count ? ", " : "",
				      recording_module_name(rec, id));
	if (list.count)
		recording_add_note(rec, "These files have " NAMELESS ": %s.", buffer_text(&list));
}

size_t import_resymbolize(struct recording *rec)
{
	AUTO_FREE struct module_state *states = survey(rec);
	AUTO_FREE struct binary **binaries =
		must_zalloc(rec->modules.count, sizeof(struct binary *));
	drop_facts(rec, FACT_NOTE, "debuginfod");
	for (uint32_t id = 1; id < rec->modules.count; id++)
		if (states[id].lacks_something && !states[id].has_no_addresses)
			binaries[id] = find_again(rec, id);
	size_t improved = resymbolize_modules(rec, binaries);
	if (improved)
		renew_notes(rec);
	return improved;
}

struct projection {
	size_t column;
	ARRAY(uint64_t) values;
};

static void keep_column(void *context, const struct event_batch *batch)
{
	struct projection *projection = context;
	for (size_t row = 0; row < batch->count; row++) {
		uint64_t cost = batch->columns[projection->column][row];
		for (size_t column = 0; cost && column <= SAMPLE_FIRST_METRIC; column++)
			array_push(&projection->values, column < SAMPLE_FIRST_METRIC
								? batch->columns[column][row]
								: cost);
	}
}

static struct error *find_metric(const struct recording_file *file, const char *wanted,
				 size_t *column, const char **name)
{
	struct stream_column columns[CHUNK_MAX_COLUMNS];
	size_t count = stream_columns(file->rec, STREAM_SAMPLES, columns);
	AUTO_BUFFER struct buffer known = { 0 };
	for (*column = SAMPLE_FIRST_METRIC; *column < count; ++*column) {
		*name = columns[*column].name;
		if (strcasecmp(*name, wanted) == 0)
			return NULL;
		buffer_format(&known, "%s%s", known.count ? ", " : "", *name);
	}
	return error_advise(error_new("%s has no metric '%s'", file->path, wanted), "it has: %s",
			    buffer_text(&known));
}

struct error *import_keep_metric(const struct recording_file *file, const char *metric,
				 struct output *out)
{
	struct recording *rec = file->rec;
	const struct kind *kind = kind_of(rec);
	if (!kind || !kind->is_only_samples)
		return error_advise(error_new("%s holds no samples", file->path),
				    "leave out --metric");
	struct projection projection = { 0 };
	const char *name = "";
	struct error *err =
		find_metric(file, metric, &projection.column, &name)
			?: recording_file_scan(file, STREAM_SAMPLES, keep_column, &projection);
	AUTO_FREE uint64_t *values = projection.values.items;
	if (err)
		return err;
	const char *unit = metric_unit(rec, name);
	drop_facts(rec, FACT_METRIC, "");
	drop_facts(rec, FACT_UNIT, "");
	if (!text_equal(name, "samples")) {
		drop_facts(rec, FACT_NOTE, "--metric");
		drop_facts(rec, FACT_PERIOD_NS, "");
		drop_facts(rec, FACT_RATE_HZ, "");
		recording_add_fact(rec, FACT_EVENT, name);
	}
	metric_add(rec, name, unit);
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	for (size_t at = 0; at < projection.values.count; at += SAMPLE_FIRST_METRIC + 1)
		writer_add_event(writer, STREAM_SAMPLES, values + at);
	return writer_finish(writer);
}
