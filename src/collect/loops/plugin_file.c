// The program may have written anything here, and may still be writing, so each chunk is copied
// and then checked.
#include "collect/loops/plugin_file.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/map.h"

enum { LARGEST_CHUNK = 256 << 20 };

static struct error *write_header(const struct plugin_file *file, bool is_counting)
{
	struct loops_header header = { LOOPS_MAGIC, LOOPS_VERSION, .is_counting = is_counting,
				       .used = LOOPS_CHUNK_UNIT };
	if (pwrite(file->fd, &header, sizeof(header), 0) != sizeof(header))
		return error_os(errno, "cannot set up the counters of loops");
	return NULL;
}

struct error *plugin_file_new(struct plugin_file **out)
{
	int fd = memfd_create("sear-loops", MFD_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "cannot set up the counters of loops");
	*out = NEW(struct plugin_file);
	**out = (struct plugin_file){ fd, string_format(LOOPS_VARIABLE "=/proc/%d/fd/%d", getpid(),
							fd) };
	return write_header(*out, false);
}

void plugin_file_free(struct plugin_file *file)
{
	if (!file)
		return;
	close(file->fd);
	free(file->variable);
	free(file);
}

struct loops_header plugin_file_header(const struct plugin_file *file)
{
	struct loops_header header;
	return pread(file->fd, &header, sizeof(header), 0) == sizeof(header)
		       ? header
		       : (struct loops_header){ 0 };
}

struct error *plugin_file_start_counting(const struct plugin_file *file)
{
	if (ftruncate(file->fd, LOOPS_FILE_SIZE) != 0)
		return error_advise(error_os(errno, "cannot set up the counters of loops"),
				    "lift the limit on file sizes (ulimit -f)");
	return write_header(file, true);
}

struct reading {
	struct counted_loops *out;
	struct map by_key; // to the index plus one
	struct map seen;   // pairs of a loop and a thread
};

static char *copy_text(const struct loops_description *head, uint32_t offset)
{
	if (offset >= head->size)
		return string_copy("");
	const char *text = (const char *)head + offset;
	return string_copy_n(text, strnlen(text, head->size - offset));
}

static void add_loop(struct reading *reading, const struct loops_description *head,
		     const struct loops_loop *loop, const uint64_t *counts, uint64_t thread)
{
	uint64_t any = 0;
	for (size_t kind = 0; kind < LOOP_COUNT_KINDS; kind++)
		any |= counts[kind];
	if (!any)
		return;
	uint32_t *id = map_slot(&reading->by_key, loop->key);
	if (!*id)
		*id = 1 + array_push(&reading->out->loops,
				     (struct counted_loop){ .key = loop->key,
							    .symbol = copy_text(head, loop->symbol),
							    .file = copy_text(head, loop->file),
							    .line = loop->line });
	struct counted_loop *sum = &reading->out->loops.items[*id - 1];
	for (size_t kind = 0; kind < LOOP_COUNT_KINDS; kind++)
		sum->counts[kind] += counts[kind];
	uint32_t *seen = map_slot(&reading->seen, map_pair(*id, thread / LOOPS_CHUNK_UNIT));
	sum->threads += !*seen;
	*seen = true;
}

static bool read_record(struct reading *reading, struct loops_description *head, uint64_t room,
			uint64_t thread)
{
	if (room < sizeof(*head) || loops_record_size(head) > room || head->size % 8 ||
	    head->size < sizeof(*head) + head->loop_count * sizeof(struct loops_loop) +
				 head->term_count * sizeof(struct loops_term) ||
	    head->counter_count / LOOP_COUNT_KINDS < head->loop_count)
		return false;
	const struct loops_loop *loops = (const void *)(head + 1);
	const struct loops_term *terms = (const void *)(loops + head->loop_count);
	uint64_t *counters = (uint64_t *)((char *)head + head->size);
	for (const struct loops_term *term = terms; term < terms + head->term_count; term++) {
		if (term->counter >= head->counter_count || term->loop >= head->loop_count ||
		    term->kind >= LOOP_COUNT_KINDS)
			return false;
		counters[term->loop * LOOP_COUNT_KINDS + term->kind] +=
			counters[term->counter] * term->weight;
	}
	for (size_t i = 0; i < head->loop_count; i++)
		add_loop(reading, head, &loops[i], &counters[i * LOOP_COUNT_KINDS], thread);
	return true;
}

static bool read_chunk(struct reading *reading, int fd, uint64_t offset,
		       const struct loops_chunk *chunk)
{
	if (chunk->size % LOOPS_CHUNK_UNIT || chunk->size > LARGEST_CHUNK ||
	    chunk->used > chunk->size)
		return false;
	AUTO_FREE char *bytes = must_alloc(chunk->used + 1);
	if (pread(fd, bytes, chunk->used, (off_t)offset) != (ssize_t)chunk->used)
		return false;
	for (uint64_t at = sizeof(*chunk); at < chunk->used;) {
		struct loops_description *head = (void *)(bytes + at);
		if (!read_record(reading, head, chunk->used - at, chunk->thread))
			return false;
		at += loops_record_size(head);
	}
	return true;
}

void plugin_file_read(const struct plugin_file *file, struct counted_loops *out)
{
	struct loops_header header = plugin_file_header(file);
	struct reading reading = { out };
	bool is_whole = header.magic == LOOPS_MAGIC;
	struct loops_chunk chunk;
	for (uint64_t offset = LOOPS_CHUNK_UNIT;
	     offset < header.used &&
	     pread(file->fd, &chunk, sizeof(chunk), (off_t)offset) == sizeof(chunk);) {
		bool is_sound = read_chunk(&reading, file->fd, offset, &chunk);
		is_whole &= is_sound;
		offset += is_sound && chunk.size ? chunk.size : LOOPS_CHUNK_UNIT;
	}
	map_release(&reading.by_key);
	map_release(&reading.seen);
	if (!is_whole)
		array_push(&out->notes,
			   string_copy("The program overwrote some of its counters, so counts are "
				       "missing or wrong."));
	if (header.ran_out)
		array_push(&out->notes,
			   string_copy("Some threads got no counters, so counts are too low. There "
				       "is room for 65,000 threads."));
}
