// Linux perf's perf.data.
#include <elf.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "import/import.h"
#include "import/metrics.h"
#include "import/perf_file.h"
#include "import/perf_stacks.h"
#include "import/perf_tally.h"

enum { MAGIC_SIZE = 8 };

struct conversion {
	struct recording *rec;
	struct perf_header header;
	struct perf_code code;
	struct tasks tasks;
	struct perf_stacks stacks;
	struct tallies tallies; // by source, from the first sample on
	uint64_t last_ns, lost_records, lost_samples, damaged_samples, throttles;
};

bool perf_recognizes(const struct import_source *source)
{
	return source->size >= MAGIC_SIZE && (memcmp(source->bytes, "PERFILE2", MAGIC_SIZE) == 0 ||
					      memcmp(source->bytes, "2ELIFREP", MAGIC_SIZE) == 0);
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

// Event names come last in a perf.data file, so a truncated file has none.
static char *name_of(const struct recording *rec, const struct perf_source *source)
{
	const struct perf_event_attr *attr = &source->attr;
	if (source->name)
		return string_copy(recording_text(rec, source->name));
	if (is_clock(attr))
		return string_copy(attr->config == PERF_COUNT_SW_CPU_CLOCK ? "cpu-clock"
									   : "task-clock");
	if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)
		return string_copy("cycles");
	return string_format("event %" PRIu32 ":0x%" PRIx64, attr->type, (uint64_t)attr->config);
}

static const struct arch *arch_of(const struct recording *rec)
{
	static const struct {
		const char *name;
		uint16_t machine;
	} machines[] = { { "x86_64", EM_X86_64 },
			 { "aarch64", EM_AARCH64 },
			 { "riscv64", EM_RISCV } };
	const char *name = recording_fact(rec, FACT_ARCHITECTURE);
	for (size_t i = 0; name && i < COUNT_OF(machines); i++)
		if (text_equal(name, machines[i].name))
			return arch_for_elf(machines[i].machine);
	return name ? NULL : arch_host();
}

// Runs at the first sample, because in the pipe form the events and the machine are not known
// before then.
static void meet_sources(struct conversion *c)
{
	bool is_first = !c->tallies.count;
	c->stacks.arch = arch_of(c->rec);
	// The periods of a clock alone say nothing that the samples do not.
	size_t telling = 0;
	array_for_each (source, &c->header.sources)
		telling += is_software(&source->attr, PERF_COUNT_SW_DUMMY) ? 0
			   : is_clock(&source->attr)			   ? 1
									   : 2;
	while (c->tallies.count < c->header.sources.count) {
		const struct perf_source *source = &c->header.sources.items[c->tallies.count];
		AUTO_FREE char *name = name_of(c->rec, source);
		struct tally tally = { recording_intern(c->rec, name) };
		if (is_first && telling > 1 && !is_software(&source->attr, PERF_COUNT_SW_DUMMY))
			tally.column = metric_add(c->rec, name,
						  is_clock(&source->attr) ? "nanoseconds" : "");
		array_push(&c->tallies, tally);
	}
}

static void add_sample(struct conversion *c, const struct perf_record *record)
{
	if (record->source >= c->tallies.count)
		meet_sources(c);
	struct perf_sample sample;
	if (!perf_sample_read(&c->header.sources.items[record->source].attr, record->body,
			      &sample)) {
		c->damaged_samples++;
		return;
	}
	struct tally *tally = &c->tallies.items[record->source];
	tally->samples++;
	tally->periods += sample.period;
	uint64_t values[CHUNK_MAX_COLUMNS] = { 0 };
	values[tally->column] = sample.period;
	values[SAMPLE_TIME] = tasks_since_start(&c->tasks, record->time_ns);
	values[SAMPLE_THREAD] = tasks_thread_at(
		&c->tasks, (struct task_moment){ sample.pid, sample.tid, record->time_ns });
	values[SAMPLE_STACK] =
		perf_stacks_add(&c->stacks, record, &sample,
				&tasks_process_of(&c->tasks, values[SAMPLE_THREAD])->space);
	values[SAMPLE_FIRST_METRIC] = 1;
	writer_add_event(c->tasks.writer, STREAM_SAMPLES, values);
}

static void change_name(struct conversion *c, const struct perf_record *record)
{
	struct cursor body = record->body;
	struct task_moment at = { .pid = (pid_t)cursor_u32(&body), .time_ns = record->time_ns };
	at.tid = (pid_t)cursor_u32(&body);
	const char *name = cursor_text(&body);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		tasks_exec(&c->tasks, at, name);
		return;
	}
	tasks_rename(&c->tasks, at, name);
	// Without the exec flag, the record may still name a new program: perf reports processes
	// that were already running this way, and old kernels report an exec so.
	bool may_be_program =
		!record->time_ns || !c->header.sources.items[record->source].attr.comm_exec;
	uint32_t thread = tasks_thread_at(&c->tasks, at);
	uint32_t process = c->rec->threads.items[thread].process;
	if (at.pid == at.tid && may_be_program) {
		c->rec->processes.items[process].name = recording_intern(c->rec, name);
		writer_row_changed(c->tasks.writer, TABLE_PROCESSES, process);
	}
}

static void change_task(struct conversion *c, const struct perf_record *record)
{
	struct cursor body = record->body;
	struct task_moment at = { .pid = (pid_t)cursor_u32(&body), .time_ns = record->time_ns };
	pid_t parent_pid = (pid_t)cursor_u32(&body);
	at.tid = (pid_t)cursor_u32(&body);
	pid_t parent_tid = (pid_t)cursor_u32(&body);
	if (record->type == PERF_RECORD_FORK)
		tasks_fork(&c->tasks, at, parent_pid, parent_tid);
	else
		tasks_exit(&c->tasks, at);
}

static void visit(void *context, const struct perf_record *record)
{
	struct conversion *c = context;
	c->tasks.start_ns = c->tasks.start_ns ?: record->time_ns;
	c->last_ns = MAX(c->last_ns, record->time_ns);
	struct cursor body = record->body;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		add_sample(c, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		perf_code_map(&c->code, &c->tasks, record);
		break;
	case PERF_RECORD_COMM:
		change_name(c, record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		change_task(c, record);
		break;
	case PERF_RECORD_LOST:
		cursor_u64(&body); // the event
		c->lost_records += cursor_u64(&body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		c->lost_samples += cursor_u64(&body);
		break;
	default:
		c->throttles += record->type == PERF_RECORD_THROTTLE;
	}
}

static void describe_events(struct conversion *c)
{
	struct recording *rec = c->rec;
	size_t used;
	const struct tally *last = tallies_describe(&c->tallies, SIZE_MAX, rec, &used);
	const struct perf_event_attr *attr =
		&c->header.sources.items[last ? last - c->tallies.items : 0].attr;
	bool is_only = last && used == 1;
	if (is_only && is_clock(attr))
		recording_set_number(rec, FACT_PERIOD_NS, last->periods / last->samples);
	if (is_only && attr->freq)
		recording_set_number(rec, FACT_RATE_HZ, attr->sample_freq);
	if (is_only && attr->freq && !is_clock(attr))
		tally_note_unweighted(last, rec);
	recording_set_number(rec, FACT_KERNEL_SAMPLED, !attr->exclude_kernel);
}

static void describe_run(struct conversion *c, const char *path, const char *damage)
{
	struct recording *rec = c->rec;
	describe_events(c);
	recording_set_number(rec, FACT_WALL_NS, tasks_since_start(&c->tasks, c->last_ns));
	// Newer versions of perf report the same loss in both kinds of record, so do not add them.
	recording_set_number(rec, FACT_LOST,
			     MAX(c->lost_records, c->lost_samples) + c->damaged_samples);
	recording_set_number(rec, FACT_THROTTLES, c->throttles);
	if (damage)
		recording_add_note(rec, "Only the first part of %s is used: %s.", path, damage);
	if (c->damaged_samples)
		recording_add_note(rec, "%" PRIu64 " samples of %s are damaged, and count as lost.",
				   c->damaged_samples, path);
}

struct error *perf_read(const struct import_source *source, struct recording *rec,
			struct output *out)
{
	recording_add_fact(rec, FACT_KIND, "sample");
	recording_add_fact(rec, FACT_METRIC, "samples");
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	struct conversion c = { rec, perf_header_init(rec),
				perf_code_init(&c.header, source->mtime_ns),
				tasks_init(rec, writer, &c.code.files),
				perf_stacks_init(rec, &c.code) };
	perf_code_begin(&c.code);
	const char *damage = NULL;
	struct error *err = perf_file_read(cursor_over(source->bytes, source->size), &c.header,
					   visit, &c, &damage);
	if (!err)
		describe_run(&c, source->path, damage);
	perf_stacks_release(&c.stacks);
	tasks_release(&c.tasks);
	perf_code_finish(&c.code);
	perf_header_release(&c.header);
	free(c.tallies.items);
	return err ? error_wrap(err, "cannot import %s", source->path) : writer_finish(writer);
}
