// A Perfetto trace of stack samples on one packet sequence. Its ids must not be 0, so each is our
// index plus one. A frame is a function, and a call stack is defined by the packet that first uses
// it.
#include <ctype.h>

#include "base/text.h"
#include "export/paths.h"
#include "export/perfetto_file.h"

enum {
	INTERNED_NAME = 5,
	INTERNED_FRAME,
	INTERNED_STACK,
	INTERNED_BUILD_ID = 16,
	INTERNED_PATH,
	INTERNED_MAPPING = 19
};
enum {
	ENTRY_ID = 1,
	ENTRY_TEXT = 2,
	STACK_FRAME = 2,
	FRAME_NAME = 2,
	FRAME_MAPPING,
	FRAME_ADDRESS
};
enum { MAPPING_BUILD_ID = 2, MAPPING_PATH = 7 };
enum { SAMPLE_PID = 2, SAMPLE_TID, SAMPLE_CALL_STACK, SAMPLE_MODE, MODE_KERNEL = 1, MODE_USER = 2 };

// Perfetto's samples have no weight, so a sample is repeated as often as it weighs. No real weight
// comes near this limit.
enum { MAX_REPEATS = 100000 };
#define PPROF_ADVICE "export it as pprof, which ui.perfetto.dev opens too"

struct perfetto {
	struct perfetto_file file;
	struct paths paths;
	bool is_too_heavy;
	bool *is_defined; // by node of the paths
	uint64_t period_ns;
};

static void intern_text_as(struct perfetto *p, unsigned table, uint32_t index, const char *text)
{
	pb_number(&p->file.inner, ENTRY_ID, index + 1);
	perfetto_add_text(&p->file.inner, ENTRY_TEXT, text);
	pb_nest(&p->file.message, table, &p->file.inner);
}

// Perfetto takes the bytes of a build id, where a recording has hex.
static void intern_build_id(struct perfetto *p, uint32_t index, const char *hex)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	for (; isxdigit((uint8_t)hex[0]) && isxdigit((uint8_t)hex[1]); hex += 2)
		buffer_add_char(&bytes, (char)strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16));
	bytes.count = *hex ? 0 : bytes.count;
	pb_number(&p->file.inner, ENTRY_ID, index + 1);
	pb_nest(&p->file.inner, ENTRY_TEXT, &bytes);
	pb_nest(&p->file.message, INTERNED_BUILD_ID, &p->file.inner);
}

static void write_modules(struct perfetto *p)
{
	const struct recording *rec = p->file.job->rec;
	for (uint32_t id = 0; id < rec->modules.count; id++) {
		const char *path = recording_text(rec, rec->modules.items[id].path);
		// Perfetto puts the leading slash back.
		intern_text_as(p, INTERNED_PATH, id, path + (path[0] == '/'));
		intern_build_id(p, id, recording_text(rec, rec->modules.items[id].build_id));
		pb_number(&p->file.inner, ENTRY_ID, id + 1);
		pb_number(&p->file.inner, MAPPING_BUILD_ID, id + 1);
		pb_number(&p->file.inner, MAPPING_PATH, id + 1);
		pb_nest(&p->file.message, INTERNED_MAPPING, &p->file.inner);
	}
	pb_nest(&p->file.packet, PACKET_INTERNED, &p->file.message);
	perfetto_end_packet(&p->file, FLAG_STATE_CLEARED);
}

static void write_functions(struct perfetto *p)
{
	for (uint32_t id = 0; id < p->file.job->labels.list.count; id++) {
		const struct label *label = &p->file.job->labels.list.items[id];
		const struct function *function =
			&p->file.job->rec->functions.items[label->function];
		intern_text_as(p, INTERNED_NAME, id, label->name);
		pb_number(&p->file.inner, ENTRY_ID, id + 1);
		pb_number(&p->file.inner, FRAME_NAME, id + 1);
		pb_number(&p->file.inner, FRAME_MAPPING, function->module + 1);
		pb_number(&p->file.inner, FRAME_ADDRESS, function->address);
		pb_nest(&p->file.message, INTERNED_FRAME, &p->file.inner);
		pb_nest(&p->file.packet, PACKET_INTERNED, &p->file.message);
		perfetto_end_packet(&p->file, FLAG_NEEDS_STATE);
	}
}

static void define_stack(struct perfetto *p, uint32_t node)
{
	p->is_defined[node] = true;
	pb_number(&p->file.inner, ENTRY_ID, node + 1);
	paths_find(&p->paths, node);
	array_for_each (label, &p->paths.labels)
		pb_number(&p->file.inner, STACK_FRAME, *label + 1);
	pb_nest(&p->file.message, INTERNED_STACK, &p->file.inner);
	pb_nest(&p->file.packet, PACKET_INTERNED, &p->file.message);
}

static void write_sample(void *context, uint64_t time_ns, uint32_t thread_id, uint32_t stack,
			 uint64_t cost)
{
	struct perfetto *p = context;
	const struct recording *rec = p->file.job->rec;
	const struct thread *thread = &rec->threads.items[thread_id];
	uint32_t module = rec->locations.items[rec->stacks.items[stack].location].module;
	uint32_t node = p->paths.node_of_stack[stack];
	p->is_too_heavy |= cost > MAX_REPEATS;
	for (uint64_t i = 0; i < cost && !p->is_too_heavy; i++) {
		if (!p->is_defined[node])
			define_stack(p, node);
		pb_number(&p->file.packet, PACKET_TIME, time_ns + i * p->period_ns / 2);
		pb_number(&p->file.message, SAMPLE_PID, p->file.pids[thread->process]);
		pb_number(&p->file.message, SAMPLE_TID, p->file.tids[thread_id]);
		pb_number(&p->file.message, SAMPLE_CALL_STACK, node + 1);
		pb_number(&p->file.message, SAMPLE_MODE,
			  rec->modules.items[module].kind == MODULE_KERNEL ? MODE_KERNEL
									   : MODE_USER);
		pb_nest(&p->file.packet, PACKET_SAMPLE, &p->file.message);
		perfetto_end_packet(&p->file, FLAG_NEEDS_STATE);
	}
}

struct error *perfetto_write(struct export_job *job)
{
	if (!job->profile->has_time || job->profile->kind->cost_is_ns ||
	    recording_fact(job->rec, FACT_UNIT))
		return error_advise(
			error_new("Perfetto shows a timeline of samples, and %s has none",
				  job->file->path),
			PPROF_ADVICE);
	struct perfetto p = { perfetto_file_init(job),
			      .period_ns = recording_number(job->rec, FACT_PERIOD_NS) };
	paths_make(job, &p.paths);
	p.is_defined = must_zalloc(p.paths.tree.nodes.count, sizeof(bool));
	write_modules(&p);
	write_functions(&p);
	perfetto_write_tracks(&p.file);
	struct error *err = profile_scan(job->file, &job->options->filter, write_sample, &p);
	paths_release(&p.paths);
	free(p.is_defined);
	perfetto_file_release(&p.file);
	if (err || !p.is_too_heavy)
		return err;
	return error_advise(
		error_new("Perfetto has no weights, and a sample of %s counts over 100,000 times",
			  job->file->path),
		PPROF_ADVICE);
}
