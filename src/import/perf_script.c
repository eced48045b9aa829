// The text that `perf script` prints of a perf.data file.
#include <inttypes.h>

#include "import/metrics.h"
#include "import/named_profile.h"
#include "import/perf_script_lines.h"
#include "import/perf_tally.h"

enum { LINES_TO_RECOGNIZE = 2000, EVENTS_NAMED = 8 };

struct conversion {
	struct recording *rec;
	struct named_profile profile;
	struct tallies tallies;
	struct map tally_of, module_of, process_of, thread_of; // the first is an index plus one
	struct script_line sample;			       // SCRIPT_SAMPLE while one is open
	ARRAY(struct script_frame) frames;		       // its call chain, innermost first
	bool has_time, has_pids;
	uint64_t lost;
	struct stray_lines stray;
};

bool perf_script_recognizes(const struct import_source *source)
{
	struct script_line last = { SCRIPT_STRAY };
	struct lines lines = lines_of(source);
	for (size_t stray = 0;
	     lines.number < LINES_TO_RECOGNIZE && stray < 20 && lines_next(&lines);) {
		struct script_line line = script_line_read(&lines);
		if (line.kind == SCRIPT_FRAME && last.kind == SCRIPT_SAMPLE &&
		    (last.has_time || *lines.start == '\t'))
			return true;
		if (line.kind == SCRIPT_SAMPLE && line.has_frame && line.frame.object.size &&
		    (line.has_time || line.event.size))
			return true;
		stray += line.kind == SCRIPT_STRAY;
		last = line;
	}
	return false;
}

static text_id intern_span(struct recording *rec, struct span span)
{
	return span.size ? intern_bytes(&rec->strings, span.at, span.size) : 0;
}

static struct tally *tally_of(struct conversion *c, struct span event)
{
	text_id name = intern_span(c->rec, event);
	uint32_t *index = map_slot(&c->tally_of, name);
	if (!*index)
		*index = array_push(&c->tallies, (struct tally){ name }) + 1;
	return &c->tallies.items[*index - 1];
}

static bool is_clock(const char *event)
{
	return text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock");
}

// The columns must be known before the first sample, so this is a pass of its own. They are those
// of a perf.data file.
static void add_metrics(struct conversion *c, const struct import_source *source)
{
	for (struct lines lines = lines_of(source); lines_next(&lines);) {
		struct script_line line = *lines.start == '\t'
						  ? (struct script_line){ SCRIPT_FRAME }
						  : script_line_read(&lines);
		if (line.kind == SCRIPT_SAMPLE) {
			struct tally *tally = tally_of(c, line.event);
			tally->samples++;
			tally->periods += line.period;
		}
	}
	metric_add(c->rec, "samples", "");
	array_for_each (tally, &c->tallies) {
		const char *name = recording_text(c->rec, tally->name);
		bool has_periods = tally->periods != tally->samples;
		if (c->tallies.count > 1 || (has_periods && !is_clock(name)))
			tally->column = metric_add(
				c->rec, name, has_periods && is_clock(name) ? "nanoseconds" : "");
	}
}

static uint32_t module_of(struct conversion *c, struct span object)
{
	if (span_ends_with(object, " (deleted)"))
		object.size -= strlen(" (deleted)");
	if (!object.size)
		return 0;
	// The names are all here, and nothing tells whether a binary is still the one that ran.
	struct module module = { MODULE_MEMORY, intern_span(c->rec, object) };
	const char *name = path_base_name(recording_text(c->rec, module.path));
	if (text_starts_with(name, "[kernel.") || text_starts_with(name, "vmlinux"))
		module = (struct module){ MODULE_KERNEL, recording_intern(c->rec, "[kernel]") };
	else if (text_ends_with(name, ".ko") || strstr(name, ".ko."))
		module.kind = MODULE_KERNEL;
	else if (text_starts_with(name, "perf-") && text_ends_with(name, ".map"))
		module.path = recording_intern(c->rec, "[jit]");
	uint32_t *row = map_slot(&c->module_of, module.path);
	if (!*row)
		*row = array_push(&c->rec->modules, module);
	return *row;
}

static uint32_t thread_of(struct conversion *c)
{
	const struct script_line *sample = &c->sample;
	text_id name = intern_span(c->rec, sample->command);
	uint32_t *process = map_slot(&c->process_of, sample->pid);
	if (!*process)
		*process = array_push(&c->rec->processes, (struct process){ sample->pid, 0, name });
	// perf's child has perf's name until it starts the program, so the last name counts.
	if (sample->pid == sample->tid)
		c->rec->processes.items[*process].name = name;
	uint32_t *thread = map_slot(&c->thread_of, map_pair(sample->tid, name));
	if (!*thread)
		*thread = array_push(&c->rec->threads,
				     (struct thread){ sample->tid, *process, name });
	return *thread;
}

// An inlined call has the address of the frame that it lies in, and names no object.
static uint32_t add_frame(struct conversion *c, uint32_t parent, const struct script_frame *given)
{
	struct recording *rec = c->rec;
	struct location location = { module_of(c, given->object), given->address };
	struct frame frame = { .file = intern_span(rec, given->file), .line = given->line };
	struct stack_node outer = rec->stacks.items[parent];
	if (given->is_inlined && parent >= STACK_END_COUNT &&
	    rec->locations.items[outer.location].address == given->address) {
		location = rec->locations.items[outer.location];
		frame.inlined_into = rec->location_frames.items[outer.location];
		parent = outer.parent;
	} else if (!given->symbol.size && location.module) {
		return named_stack(&c->profile, parent, named_bare_location(&c->profile, location));
	}
	frame.function =
		named_function(&c->profile, location.module,
			       recording_text(rec, intern_span(rec, given->symbol)), "", 0);
	return named_stack(&c->profile, parent,
			   named_location(&c->profile, location, named_frame(&c->profile, frame)));
}

static void finish_sample(struct conversion *c)
{
	if (c->sample.kind != SCRIPT_SAMPLE)
		return;
	uint32_t stack = STACK_COMPLETE;
	if (!c->frames.count)
		stack = add_frame(c, STACK_CUT_NO_CALLERS,
				  c->sample.has_frame ? &c->sample.frame
						      : &(struct script_frame){ 0 });
	while (c->frames.count)
		stack = add_frame(c, stack, &c->frames.items[--c->frames.count]);
	uint64_t values[CHUNK_MAX_COLUMNS] = { 0 };
	values[tally_of(c, c->sample.event)->column] = c->sample.period;
	values[SAMPLE_TIME] = c->sample.time_ns;
	values[SAMPLE_THREAD] = thread_of(c);
	values[SAMPLE_STACK] = stack;
	values[SAMPLE_FIRST_METRIC] = 1;
	c->profile.overflows |= c->sample.period > INT64_MAX;
	named_sample(&c->profile, values);
	c->has_time |= c->sample.has_time;
	c->has_pids |= c->sample.has_pid;
}

static void read_line(struct conversion *c, const struct lines *lines)
{
	struct script_line line = script_line_read(lines);
	bool is_open = c->sample.kind == SCRIPT_SAMPLE;
	if (line.kind == SCRIPT_SAMPLE || line.kind == SCRIPT_RECORD) {
		finish_sample(c);
		c->sample = line;
		c->lost += MIN(line.lost, UINT32_MAX);
	} else if (line.kind == SCRIPT_FRAME && is_open) {
		array_push(&c->frames, line.frame);
	} else if (line.kind == SCRIPT_SOURCE && is_open) {
		struct script_frame *last =
			c->frames.count ? &c->frames.items[c->frames.count - 1] : &c->sample.frame;
		last->file = line.frame.file;
		last->line = line.frame.line;
		last->is_inlined |= line.frame.is_inlined;
	} else if (line.kind != SCRIPT_COMMENT) {
		stray_lines_add(&c->stray, lines);
	}
}

static void describe_events(struct conversion *c)
{
	struct recording *rec = c->rec;
	size_t used;
	const struct tally *only = tallies_describe(&c->tallies, EVENTS_NAMED, rec, &used);
	if (!only || used > 1)
		return;
	if (only->column)
		tally_note_unweighted(only, rec);
	else if (only->periods != only->samples && is_clock(recording_text(rec, only->name)))
		recording_set_number(rec, FACT_PERIOD_NS, only->periods / only->samples);
}

static void describe(struct conversion *c, const char *path)
{
	struct recording *rec = c->rec;
	recording_add_fact(rec, FACT_ARGUMENT, path_base_name(path));
	describe_events(c);
	if (!c->has_time)
		recording_set_number(rec, FACT_TIMELESS, 1);
	if (!c->has_pids && c->process_of.count > 1) {
		recording_set_number(rec, FACT_LACKS_PIDS, 1);
		recording_add_note(
			rec,
			"The text names no processes, so each thread stands as one. `perf script -F +pid` prints them.");
	}
	if (c->lost)
		recording_add_note(rec, "%" PRIu64 " samples were lost in recording.", c->lost);
	stray_lines_note(&c->stray, rec, path, "part of a sample");
}

struct error *perf_script_read(const struct import_source *source, struct recording *rec,
			       struct output *out)
{
	struct conversion c = { rec, named_profile_init(rec), .sample.kind = SCRIPT_STRAY };
	recording_add_fact(rec, FACT_KIND, "sample");
	add_metrics(&c, source);
	for (struct lines lines = lines_of(source); lines_next(&lines);)
		read_line(&c, &lines);
	finish_sample(&c);
	describe(&c, source->path);
	struct error *err = named_profile_write(&c.profile, out);
	named_profile_release(&c.profile);
	free(c.tallies.items);
	free(c.frames.items);
	map_release(&c.tally_of);
	map_release(&c.module_of);
	map_release(&c.process_of);
	map_release(&c.thread_of);
	return err ? error_wrap(err, "cannot import %s", source->path) : NULL;
}
