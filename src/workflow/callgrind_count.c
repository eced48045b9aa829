#include "workflow/callgrind_count.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "collect/common/run_facts.h"
#include "collect/count/callgrind_engine.h"
#include "collect/loops/isa.h"
#include "import/import.h"
#include "recording/copy.h"
#include "symbols/resymbolize.h"
#include "symbols/source_files.h"

// By module. A binary that was written during the run is left out.
static struct binary **open_binaries(struct recording *rec, const char *mirror, uint64_t start_ns)
{
	struct binary **binaries = must_zalloc(rec->modules.count, sizeof(struct binary *));
	for (uint32_t id = 1; id < rec->modules.count; id++) {
		const char *path = recording_text(rec, rec->modules.items[id].path);
		path += text_starts_with(path, mirror) ? strlen(mirror) : 0;
		rec->modules.items[id].path = recording_intern(rec, path);
		AUTO(binary_drop) struct binary *binary = NULL;
		error_free(binary_open(path, &binary));
		if (binary && timespec_to_ns(binary->opened_as.st_mtim) < start_ns) {
			module_adopt_binary(rec, id, binary);
			binaries[id] = take(&binary);
		}
	}
	return binaries;
}

// Callgrind takes every jump to a function's first instruction for a call, even that of a loop in
// the function itself. Only the instruction that jumped tells such a loop from a recursion.
struct loop_search {
	const struct recording *rec;
	struct binary *const *binaries;
	struct map loops; // by site and callee
	bool has_unread_site;
};

static void loop_search_release(struct loop_search *search)
{
	map_release(&search->loops);
}

static uint32_t function_at(const struct recording *rec, uint32_t location)
{
	return rec->frames.items[rec->location_frames.items[location]].function;
}

static void find_loops(void *context, const struct event_batch *batch)
{
	struct loop_search *search = context;
	const struct recording *rec = search->rec;
	const struct isa *isa = isa_of_host();
	for (size_t row = 0; row < batch->count; row++) {
		uint32_t site = batch->columns[EDGE_SITE][row];
		uint32_t callee = batch->columns[EDGE_CALLEE][row];
		if (!site || function_at(rec, site) != function_at(rec, callee))
			continue;
		const struct location *from = &rec->locations.items[site];
		const struct binary *binary = search->binaries[from->module];
		struct cursor code = { 0 };
		if (isa && binary && binary->arch == arch_host())
			code = binary_code_at(binary, from->address);
		if (!cursor_left(&code)) {
			search->has_unread_site = true;
			continue;
		}
		struct instruction_work work = isa->describe(code, from->address, NULL);
		// A jump through a pointer or the PLT is a tail call, as it is for the translator.
		// An instruction with `rep` comes back to itself without any jump.
		bool jumps_to_entry = (work.flow == FLOW_JUMP || work.flow == FLOW_BRANCH) &&
				      work.target == rec->locations.items[callee].address;
		if (jumps_to_entry || work.flow == FLOW_NEXT)
			*map_slot(&search->loops, map_pair(site, callee)) = true;
	}
}

static bool is_no_loop(const void *context, enum stream_id stream, const uint64_t *values)
{
	return stream != STREAM_EDGES ||
	       !map_get(context, map_pair(values[EDGE_SITE], values[EDGE_CALLEE]));
}

// Symbolizes the recording again, because sear's own names have inline frames and match those of a
// count by the translator. A module without a binary keeps valgrind's names.
static void name_from_binaries(struct recording *rec, struct binary **binaries)
{
	// Valgrind gives a function without a symbol its address as a name.
	array_for_each (function, &rec->functions)
		if (text_starts_with(recording_text(rec, function->symbol), "0x"))
			function->symbol = 0;
	resymbolize_modules(rec, binaries);
	source_files_record(rec);
}

static struct error *write_mended(const struct recording_file *file, const char *mirror,
				  uint64_t start_ns, struct output *out)
{
	AUTO_FREE struct binary **binaries = open_binaries(file->rec, mirror, start_ns);
	AUTO(loop_search_release) struct loop_search search = { file->rec, binaries };
	struct error *err = recording_file_scan(file, STREAM_EDGES, find_loops, &search);
	name_from_binaries(file->rec, binaries);
	if (search.has_unread_site)
		recording_add_note(
			file->rec,
			"Some code could not be read. There, each round of a loop that begins at a function's first instruction counts as a call.");
	return err ?: recording_copy_some(file, is_no_loop, &search.loops, out);
}

struct callgrind_counts {
	struct callgrind_sum *sum;
	struct collector_run *run;
};

static struct error *add_part(void *context, const char *path)
{
	return callgrind_sum_add(((struct callgrind_counts *)context)->sum, path);
}

static struct error *write_counts_so_far(void *context, struct output *out)
{
	struct callgrind_counts *counts = context;
	struct recording *rec = counts->run->rec;
	size_t lasting_facts = rec->facts.count;
	describe_gap(rec, "sear did not get to the end");
	struct error *err = callgrind_sum_write(counts->sum, out);
	rec->facts.count = lasting_facts;
	return err;
}

static void save_progress(void *context)
{
	partial_file_replace(&((struct callgrind_counts *)context)->run->partial,
			     write_counts_so_far, context);
}

struct error *count_with_callgrind(const char *region, struct collector_run *run)
{
	AUTO(callgrind_run_release) struct callgrind_run result = { 0 };
	uint64_t start_ns = clock_read_ns(CLOCK_REALTIME);
	describe_start(run->rec);
	if (region)
		recording_add_fact(run->rec, FACT_REGION, region);
	AUTO(callgrind_sum_drop) struct callgrind_sum *sum = callgrind_sum_new(run->rec);
	struct callgrind_reader reader = { add_part, save_progress,
					   &(struct callgrind_counts){ sum, run } };
	struct error *err = callgrind_run(run->launch, region, &reader, run->rec, &result);
	run->status = result.status;
	bool is_empty = run->rec->locations.count <= 1;
	if (!err && region && is_empty && !recording_number(run->rec, FACT_INCOMPLETE)) {
		describe_gap(
			run->rec,
			"no function named '%s' was entered. Check the name, and that the function has a symbol and is not inlined",
			region);
		run->status = STATUS_OWN_FAILURE;
	}
	AUTO(output_drop) struct output *scratch = NULL;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	if (!err) {
		source_files_record(run->rec);
		err = output_to_memory("the counts", &scratch) ?: callgrind_sum_write(sum, scratch)
			?: recording_file_open_fd(scratch->fd, scratch->path, &file);
	}
	return err ?: write_mended(file, result.mirror, start_ns, run->out);
}
