// The CPU profile of gperftools (libprofiler): a header, records of a count and a stack, a trailer,
// and then the text of /proc/PID/maps. All numbers are words of the profiled program.
#include "base/clock.h"
#include "elf/search.h"
#include "import/lines.h"
#include "import/missing_files.h"
#include "process/proc.h"
#include "recording/stack_builder.h"
#include "recording/writer.h"
#include "unwind/address_space.h"

enum { HEADER_WORDS = 5 };

struct conversion {
	const struct import_source *source;
	size_t word_size;
	struct code_files files;
	struct address_space space;
	struct stack_builder stacks;
	struct missing_files missing;
};

// The header is 0, 3, 0, the period in microseconds, and 0. Returns 0 if there is none.
static size_t find_word_size(const struct import_source *source)
{
	for (size_t size = sizeof(uint64_t); size >= sizeof(uint32_t); size /= 2) {
		struct cursor c = cursor_over(source->bytes, source->size);
		uint64_t words[HEADER_WORDS];
		for (size_t i = 0; i < HEADER_WORDS; i++)
			words[i] = cursor_unsigned(&c, size);
		if (!c.overrun && !words[0] && words[1] == 3 && !words[2] && !words[4])
			return size;
	}
	return 0;
}

bool gperftools_recognizes(const struct import_source *source)
{
	return find_word_size(source);
}

// False at the trailer, and if the record is not whole, which sets c->overrun.
static bool next_record(struct cursor *c, size_t word_size, uint64_t *count, struct cursor *stack)
{
	*count = cursor_unsigned(c, word_size);
	uint64_t depth = cursor_unsigned(c, word_size);
	uint64_t size = depth <= cursor_left(c) / word_size ? depth * word_size : UINT64_MAX;
	*stack = cursor_over(cursor_bytes(c, size), size);
	struct cursor first = *stack;
	return !c->overrun && (*count || depth != 1 || cursor_unsigned(&first, word_size));
}

// The file has no build ids, so only the inode and the time tell that a binary is the one that ran.
static struct error *open_recorded(void *context, struct code_file *file)
{
	struct conversion *c = context;
	struct binary *binary = NULL;
	struct error *err = binary_find(file->path, "", &binary);
	if (!err && !*search_sysroot()) {
		if (timespec_to_ns(binary->opened_as.st_mtim) > c->source->mtime_ns)
			err = error_new("it has changed since the recording");
		else if (binary->opened_as.st_ino != file->recorded_inode)
			err = error_new("the file here is another one");
	}
	return missing_files_settle(&c->missing, file, binary, err);
}

static void read_mappings(struct conversion *c, struct cursor text)
{
	struct import_source source = { "", (const char *)text.at, cursor_left(&text) };
	for (struct lines lines = lines_of(&source); lines_next(&lines);) {
		AUTO_FREE char *line = string_copy_n(lines.at, lines.end - lines.at);
		struct mapped_range range = mapped_range_parse(line);
		const char *path = *range.path ? range.path : "[anonymous]";
		// Ours need not be the same vdso.
		if (text_equal(path, "[vdso]"))
			path = "[vdso of the profile]";
		if (range.is_executable)
			address_space_map(&c->space, range.start, range.end, range.file_offset,
					  code_files_add_recorded(&c->files, path, 0, range.inode));
	}
}

static uint32_t add_stack(struct conversion *c, struct cursor words)
{
	AUTO_ARRAY ARRAY(struct location) frames = { 0 };
	uint64_t innermost = 0;
	for (size_t i = 0; cursor_left(&words); i++) {
		uint64_t address = cursor_unsigned(&words, c->word_size);
		// Old versions give the running instruction twice.
		if (i == 1 && address == innermost)
			continue;
		innermost = address;
		address -= i > 0;
		const struct code_region *region = address_space_find(&c->space, address);
		array_push(&frames,
			   region ? (struct location){ region->module, address - region->bias }
				  : (struct location){ 0, address });
	}
	if (!frames.count)
		return stack_builder_child(&c->stacks, STACK_CUT_NO_CALLERS,
					   (struct location){ 0 });
	return stack_builder_add(&c->stacks, STACK_COMPLETE, frames.items, frames.count);
}

static uint32_t describe(struct conversion *c, uint64_t period_us)
{
	struct recording *rec = c->files.rec;
	const char *program = c->space.program ? c->space.program->path : c->source->path;
	recording_add_fact(rec, FACT_KIND, "sample");
	recording_add_fact(rec, FACT_METRIC, "samples");
	recording_add_fact(rec, FACT_ARGUMENT, program);
	recording_set_number(rec, FACT_TIMELESS, 1);
	if (period_us && period_us <= NS_PER_SECOND / NS_PER_US) {
		recording_set_number(rec, FACT_PERIOD_NS, period_us * NS_PER_US);
		recording_set_number(rec, FACT_RATE_HZ, NS_PER_SECOND / NS_PER_US / period_us);
	}
	text_id name = recording_intern(rec, path_base_name(program));
	uint32_t process = array_push(&rec->processes, (struct process){ .pid = 1, .name = name });
	return array_push(&rec->threads,
			  (struct thread){ 1, process, recording_intern(rec, "all") });
}

struct error *gperftools_read(const struct import_source *source, struct recording *rec,
			      struct output *out)
{
	struct conversion c = { source,
				find_word_size(source),
				{ rec, .open_recorded = open_recorded, .context = &c },
				{ &c.files },
				stack_builder_init(rec) };
	struct cursor records = cursor_over(source->bytes, source->size);
	cursor_bytes(&records, 3 * c.word_size);
	uint64_t period_us = cursor_unsigned(&records, c.word_size);
	cursor_bytes(&records, c.word_size);

	struct cursor rest = records;
	struct cursor stack;
	uint64_t count;
	for (uint64_t total = 0; next_record(&rest, c.word_size, &count, &stack); total += count)
		if (count > INT64_MAX - total)
			return error_advise(
				error_new("cannot import %s: its costs add up to more than 2^63",
					  source->path),
				"it is damaged; copy it again, or profile again");
	if (rest.overrun)
		return error_advise(
			error_new("cannot import %s: it is cut short, before its list of libraries",
				  source->path),
			"gperftools writes that when the program exits normally, or calls ProfilerStop()");
	read_mappings(&c, rest);
	uint32_t thread = describe(&c, period_us);
	AUTO(writer_drop) struct writer *writer = writer_new(rec, out);
	while (next_record(&records, c.word_size, &count, &stack))
		writer_add_event(writer, STREAM_SAMPLES,
				 (uint64_t[]){ 0, thread, add_stack(&c, stack), count });
	address_space_clear(&c.space);
	stack_builder_release(&c.stacks);
	missing_files_finish(&c.missing, &c.files);
	return writer_finish(writer);
}
