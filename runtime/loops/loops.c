// The plugin's runtime. The plugin links it as bitcode into each module, and the linker keeps one
// copy, so a program needs no library of sear's. The same bitcode serves every 64-bit Linux target:
// use nothing here whose layout or value differs between them.
#include "wire/loops.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// The plugin makes this variable private to each module.
bool sear_loops_on;

struct {
	struct loops_header *header;
	bool has_started;
	char path[64];
} sear_loops_process;

// The code that the plugin emits uses the first three fields; see `enum thread_field` there.
_Thread_local struct {
	uint64_t *caller_counts;
	const void *callee;
	uint64_t counts_outside_loops[LOOP_COUNT_KINDS];
	struct loops_chunk *newest;
} sear_loops_thread;

bool sear_loops_start(void);
void sear_loops_forked(void);
uint64_t *sear_loops_counters(uint64_t **known, const struct loops_description *description,
			      uint64_t *scratch, const struct loops_mark *marks);

static struct loops_chunk *take_chunk(uint64_t size, const struct loops_chunk *sibling)
{
	struct loops_header *header = sear_loops_process.header;
	uint64_t offset = __atomic_fetch_add(&header->used, size, __ATOMIC_RELAXED);
	if (offset + size > LOOPS_FILE_SIZE) {
		header->ran_out = true;
		return NULL;
	}
	struct loops_chunk *chunk = (void *)((char *)header + offset);
	*chunk = (struct loops_chunk){ size, sizeof(*chunk), sibling ? sibling->thread : offset };
	return chunk;
}

static uint64_t *add_record(struct loops_chunk *chunk, const struct loops_description *description)
{
	char *record = (char *)chunk + chunk->used;
	memcpy(record, description, description->size);
	__atomic_store_n(&chunk->used, chunk->used + loops_record_size(description),
			 __ATOMIC_RELEASE);
	return (uint64_t *)(record + description->size);
}

// Runs in a forked child. Functions that are running hold pointers into the parent's chunks, so
// fresh chunks are mapped at the same addresses.
void sear_loops_forked(void)
{
	struct loops_header *header = sear_loops_process.header;
	int saved_errno = errno;
	int fd = open(sear_loops_process.path, O_RDWR | O_CLOEXEC);
	struct loops_chunk *copy = NULL;
	for (struct loops_chunk *old = sear_loops_thread.newest; old; old = old->previous) {
		copy = fd < 0 ? NULL : take_chunk(old->size, copy);
		if (!copy) {
			header->ran_out = true;
			break;
		}
		copy->previous = old->previous;
		while (copy->used < __atomic_load_n(&old->used, __ATOMIC_ACQUIRE))
			add_record(copy, (const void *)((char *)old + copy->used));
		if (mmap(old, copy->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
			 (char *)copy - (char *)header) == MAP_FAILED)
			header->ran_out = true;
	}
	if (fd >= 0)
		close(fd);
	errno = saved_errno;
}

static struct loops_header *map_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	struct loops_header first = { 0 };
	struct loops_header *header = MAP_FAILED;
	if (read(fd, &first, sizeof(first)) == sizeof(first) && first.magic == LOOPS_MAGIC) {
		bool counts = first.version == LOOPS_VERSION && first.is_counting;
		header = mmap(NULL, counts ? LOOPS_FILE_SIZE : sizeof(first),
			      PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	}
	close(fd);
	return header == MAP_FAILED ? NULL : header;
}

// Returns whether this run is the counting pass.
__attribute__((noinline)) bool sear_loops_start(void)
{
	if (sear_loops_process.has_started)
		return sear_loops_process.header;
	sear_loops_process.has_started = true;
	const char *path = secure_getenv(LOOPS_VARIABLE);
	if (!path || strlen(path) >= sizeof(sear_loops_process.path))
		return false;
	int saved_errno = errno;
	struct loops_header *header = map_file(path);
	if (header && header->version != LOOPS_VERSION) {
		header->saw_other_version = true;
	} else if (header) {
		header->saw_plugin = true;
		if (header->is_counting) {
			memcpy(sear_loops_process.path, path, strlen(path) + 1);
			sear_loops_process.header = header;
			pthread_atfork(NULL, NULL, sear_loops_forked);
		}
	}
	errno = saved_errno;
	return sear_loops_process.header;
}

__attribute__((constructor(101))) static void sear_loops_start_module(void)
{
	sear_loops_on = sear_loops_start();
}

// This thread's counters for one function, or `scratch` if there are none to be had.
uint64_t *sear_loops_counters(uint64_t **known, const struct loops_description *description,
			      uint64_t *scratch, const struct loops_mark *marks)
{
	(void)marks;
	if (*known)
		return *known;
	if (!sear_loops_process.header)
		return scratch;
	uint64_t size = loops_record_size(description);
	struct loops_chunk *chunk = sear_loops_thread.newest;
	if (!chunk || chunk->size - chunk->used < size) {
		uint64_t units = (size + sizeof(*chunk)) / LOOPS_CHUNK_UNIT + 1;
		chunk = take_chunk(units * LOOPS_CHUNK_UNIT, chunk);
		if (!chunk)
			return *known = scratch;
		chunk->previous = sear_loops_thread.newest;
		sear_loops_thread.newest = chunk;
	}
	return *known = add_record(chunk, description);
}
