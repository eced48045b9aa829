#include "collect/sample/shared/snapshot.h"

#include <xxhash.h>

#include "base/clock.h"
#include "base/text.h"
#include "process/arguments.h"

#define REREAD_MAPPINGS_NS (100 * NS_PER_MS)

void snapshot_process(struct samples *samples, struct task_moment at)
{
	struct thread_stat stat = { 0 };
	thread_stat_read(at.pid, &stat);
	tasks_exec(samples->tasks, at, stat.name);
	AUTO_BUFFER struct buffer arguments = { 0 };
	arguments_copy(at.pid, stat.name, &arguments);
	tasks_take_arguments(samples->tasks, at.pid, arguments.items, arguments.count);
}

uint32_t snapshot_thread(struct samples *samples, struct task_moment at)
{
	struct thread_stat stat;
	if (thread_stat_read(at.tid, &stat))
		tasks_rename(samples->tasks, at, stat.name);
	return tasks_thread_at(samples->tasks, at);
}

// Anonymous code that lies between two parts of a file may be a copy of that file's code. Returns
// the file's first part, or NULL.
static const struct mapped_range *find_enclosing_file(const struct mapped_range *ranges,
						      size_t count, size_t index)
{
	enum { MAX_PARTS = 8 };
	const struct mapped_range *code = &ranges[index];
	if (code->inode && !text_ends_with(code->path, " (deleted)"))
		return NULL;
	const struct mapped_range *after = code + 1;
	const struct mapped_range *end = ranges + MIN(count, index + MAX_PARTS);
	while (after < end && (!after->inode || after->inode == code->inode))
		after++;
	for (size_t i = index - MIN(index, MAX_PARTS); after < end && i < index; i++)
		if (ranges[i].inode == after->inode && !ranges[i].file_offset)
			return &ranges[i];
	return NULL;
}

static void remember_file(struct tasks *tasks, struct task_moment at, struct mapped_range first)
{
	AUTO_FREE struct message *message = message_of_mapping(at, first);
	struct code_file *file = tasks_add_file(tasks, message);
	address_space_remember(&tasks_process_of(tasks, tasks_thread_at(tasks, at))->space,
			       (struct mapping){ { first.start, first.start + 1 }, 0, file });
}

void snapshot_mappings(struct samples *samples, struct task_moment at, uint64_t *digest)
{
	AUTO_FREE char *path = string_format("/proc/%d/maps", at.tid);
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_ARRAY ARRAY(struct mapped_range) ranges = { 0 };
	buffer_read_file(&text, path);
	uint64_t now = 0;
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		size_t index = array_push(&ranges, mapped_range_parse(line));
		if (ranges.items[index].is_executable)
			now = XXH3_64bits_withSeed(line, strlen(line), now);
	}
	if (now == *digest)
		return;
	*digest = now;
	for (size_t i = 0; i < ranges.count; i++) {
		if (!ranges.items[i].is_executable)
			continue;
		const struct mapped_range *file =
			find_enclosing_file(ranges.items, ranges.count, i);
		if (file)
			remember_file(samples->tasks, at, *file);
		AUTO_FREE struct message *message = message_of_mapping(at, ranges.items[i]);
		samples_apply(samples, message);
	}
}

static struct process_snapshot *snapshot_of(struct snapshots *snapshots, const struct tasks *tasks,
					    pid_t pid)
{
	uint32_t row = map_get(&tasks->process_by_pid, pid);
	array_extend(snapshots, (size_t)row + 1);
	return &snapshots->items[row];
}

// A process may have thousands of mappings, and its thread waits while we read them.
static void read_mappings(struct process_snapshot *process, struct samples *samples,
			  struct task_moment at)
{
	enum { REST_PER_READ = 100 };
	uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	snapshot_mappings(samples, at, &process->digest);
	uint64_t rest_ns = (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns) * REST_PER_READ;
	process->has_changed = false;
	process->cheap_ns = at.time_ns + rest_ns;
	process->stale_ns = at.time_ns + MAX(rest_ns, REREAD_MAPPINGS_NS);
}

// Nothing tells of new code, but nearly all of it changes the size of the address space.
uint32_t snapshots_catch_up(struct snapshots *snapshots, struct samples *samples,
			    struct task_moment at, const struct thread_stat *stat)
{
	struct tasks *tasks = samples->tasks;
	struct recording *rec = tasks->rec;
	struct process_snapshot *process = snapshot_of(snapshots, tasks, at.pid);
	if (process == snapshots->items || process->code_start != stat->code_start ||
	    process->stack_start != stat->stack_start ||
	    rec->processes.items[process - snapshots->items].end_ns) {
		// Its first thread keeps the process's row open while others come and go.
		snapshot_process(samples, (struct task_moment){ at.pid, at.pid, at.time_ns });
		process = snapshot_of(snapshots, tasks, at.pid);
		*process = (struct process_snapshot){ stat->code_start, stat->stack_start };
	}
	process->has_changed |= process->mapped_bytes != stat->mapped_bytes;
	process->mapped_bytes = stat->mapped_bytes;
	if (at.time_ns >= process->stale_ns ||
	    (process->has_changed && at.time_ns >= process->cheap_ns))
		read_mappings(process, samples, at);
	uint32_t row = tasks_thread_at(tasks, at);
	if (rec->threads.items[row].name != recording_intern(rec, stat->name))
		tasks_rename(tasks, at, stat->name);
	return row;
}

uint32_t snapshots_walk(struct snapshots *snapshots, struct samples *samples, struct task_moment at,
			const struct thread_stat *stat, const struct registers *registers)
{
	uint32_t row = snapshots_catch_up(snapshots, samples, at, stat);
	struct message message = { MESSAGE_SAMPLE, at.pid, at.tid, at.time_ns,
				   .sample = { *registers, .has_registers = true,
					       .thread_is_stopped = true } };
	samples_walk(samples, row, &message, NULL);
	// It may have met code that is newer than the mappings.
	struct process_snapshot *process = snapshot_of(snapshots, samples->tasks, at.pid);
	if (process->has_changed && samples->walk.end == STACK_CUT_NO_UNWIND_DATA) {
		read_mappings(process, samples, at);
		samples_walk(samples, row, &message, NULL);
	}
	return row;
}

void snapshots_release(struct snapshots *snapshots)
{
	free(snapshots->items);
}
