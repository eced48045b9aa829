#include "analysis/kinds/counter_table.h"

#include <math.h>

#include "analysis/profile/kind.h"
#include "base/text.h"

enum { NAME, SOURCE, RUN, VALUE, ENABLED, RUNNING };
enum { MAX_ROWS = 1024 };

struct sums {
	double squares, enabled_ns, running_ns;
};

struct loader {
	const struct recording *rec;
	struct counter_table *table;
	ARRAY(struct sums) sums; // one for each row
	uint64_t run;
	size_t position; // in that run
};

static size_t bare_length(const char *name)
{
	return strlen(name) - (text_ends_with(name, ":u") || text_ends_with(name, ":k") ? 2 : 0);
}

// Whether `name` is `bare`, with or without the suffix :u or :k.
static bool is_named(const char *name, const char *bare)
{
	return bare_length(name) == strlen(bare) && text_starts_with(name, bare);
}

static enum counter_unit unit_of(const char *name)
{
	static const char *const times[] = { "cpu_clock", "wall_time", "user_time", "system_time" };
	for (size_t i = 0; i < COUNT_OF(times); i++)
		if (is_named(name, times[i]))
			return UNIT_NANOSECONDS;
	return text_equal(name, "peak_memory") ? UNIT_BYTES : UNIT_EVENTS;
}

static void add_row(struct loader *loader, const char *name, const char *source)
{
	array_push(loader->table,
		   (struct counter_row){
			   name, source,
			   recording_fact_about(loader->rec, FACT_DESCRIPTION, name) ?: "",
			   recording_fact_about(loader->rec, FACT_OBSTACLE, name), unit_of(name) });
	array_push(&loader->sums, (struct sums){ 0 });
}

// Each run lists the same counters in the same order. Their names need not differ.
static void add_totals(void *context, const struct event_batch *batch)
{
	struct loader *loader = context;
	const uint64_t *const *columns = batch->columns;
	for (size_t i = 0; i < batch->count; i++) {
		size_t at = columns[RUN][i] == loader->run ? loader->position : 0;
		loader->run = columns[RUN][i];
		loader->position = at + 1;
		if (at == loader->table->count && at < MAX_ROWS)
			add_row(loader, recording_text(loader->rec, columns[NAME][i]),
				recording_text(loader->rec, columns[SOURCE][i]));
		double running_ns = (double)columns[RUNNING][i];
		double enabled_ns = MAX((double)columns[ENABLED][i], running_ns);
		if (at >= loader->table->count || !columns[RUNNING][i])
			continue;
		struct counter_row *row = &loader->table->items[at];
		struct sums *sums = &loader->sums.items[at];
		double value = (double)columns[VALUE][i] * (enabled_ns / running_ns);
		double distance = value - row->value;
		row->value += distance / ++row->runs;
		*sums = (struct sums){ sums->squares + distance * (value - row->value),
				       sums->enabled_ns + enabled_ns,
				       sums->running_ns + running_ns };
	}
}

// The value of the counter named `bare`, as the divisor of a ratio with `row`, or 0. An event
// counter qualifies only if it has the same source and the same modes (user, kernel) as `row`.
static double value_beside(const struct counter_table *table, const struct counter_row *row,
			   const char *bare)
{
	const char *modes = row->name + bare_length(row->name);
	array_for_each (other, table)
		if (other->runs && is_named(other->name, bare) &&
		    (other->unit != UNIT_EVENTS || (text_equal(other->name + strlen(bare), modes) &&
						    text_equal(other->source, row->source))))
			return other->value;
	return 0;
}

static void set_info(struct counter_row *row, double factor, double whole, const char *unit)
{
	if (whole <= 0)
		return;
	row->info = row->value * factor / whole;
	row->info_unit = unit;
}

static void add_info(const struct counter_table *table, struct counter_row *row)
{
	static const struct {
		const char *name, *whole;
		double factor;
		const char *unit;
	} ratios[] = {
		{ "instructions", "cycles", 1, "per cycle" },
		{ "llc_references", "instructions", 1000, "per 1k instr" },
		{ "llc_misses", "instructions", 1000, "per 1k instr" },
		{ "branches", "instructions", 1000, "per 1k instr" },
		{ "branch_misses", "instructions", 1000, "per 1k instr" },
		{ "l1_dcache_load_misses", "instructions", 1000, "per 1k instr" },
		{ "l1_icache_load_misses", "instructions", 1000, "per 1k instr" },
		{ "dtlb_load_misses", "instructions", 1000, "per 1k instr" },
		{ "itlb_load_misses", "instructions", 1000, "per 1k instr" },
		{ "stalled_cycles_backend", "cycles", 100, "% of cycles" },
		{ "stalled_cycles_frontend", "cycles", 100, "% of cycles" },
		{ "cpu_clock", "wall_time", 1, "CPUs busy" },
	};
	for (size_t i = 0; i < COUNT_OF(ratios); i++)
		if (is_named(row->name, ratios[i].name))
			set_info(row, ratios[i].factor, value_beside(table, row, ratios[i].whole),
				 ratios[i].unit);
	if (!text_starts_with(row->name, "slots_"))
		return;
	double slots = 0;
	array_for_each (other, table)
		if (text_starts_with(other->name, "slots_"))
			slots += other->value;
	set_info(row, 100, slots, "% of slots");
}

struct error *counter_table_load(const struct recording_file *file, struct counter_table *out)
{
	struct loader loader = { file->rec, out };
	struct error *err = recording_file_scan(file, STREAM_COUNTERS, add_totals, &loader);
	array_for_each (sums, &loader.sums) {
		struct counter_row *row = &out->items[sums - loader.sums.items];
		if (!row->runs)
			continue;
		row->obstacle = NULL;
		row->scaling = sums->enabled_ns / sums->running_ns;
		row->spread = row->runs > 1 ? sqrt(MAX(sums->squares, 0) / (row->runs - 1)) : 0;
		add_info(out, row);
	}
	free(loader.sums.items);
	return err;
}

// The margin is for CPUs with several kinds of core, whose running times do not add up exactly to
// the enabled time.
bool counter_is_scaled(const struct counter_row *row)
{
	return row->runs && row->scaling > 1.001;
}

void counter_add_value(struct buffer *out, enum counter_unit unit, double value)
{
	uint64_t rounded = value < 0x1p63 ? (uint64_t)(value + 0.5) : INT64_MAX;
	if (unit == UNIT_BYTES)
		buffer_format(out, "%.1f MiB", value / (1 << 20));
	else if (unit == UNIT_NANOSECONDS)
		text_add_duration(out, rounded);
	else
		text_add_count(out, rounded);
}
