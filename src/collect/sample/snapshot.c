#include "collect/sample/snapshot.h"

#include <xxhash.h>

#include "process/proc.h"

void snapshot_process(struct samples *samples, struct task_moment at)
{
	struct thread_stat stat = { 0 };
	thread_stat_read(at.pid, &stat);
	tasks_exec(samples->tasks, at, stat.name);
}

uint32_t snapshot_thread(struct samples *samples, struct task_moment at)
{
	struct thread_stat stat;
	if (thread_stat_read(at.tid, &stat))
		tasks_rename(samples->tasks, at, stat.name);
	return tasks_thread_at(samples->tasks, at);
}

// "START-END PERMISSIONS OFFSET DEVICE INODE PATH"
static struct mapped_range parse_line(char *at)
{
	struct mapped_range range = { .start = strtoull(at, &at, 16) };
	range.end = strtoull(at + 1, &at, 16);
	range.file_offset = strtoull(at + strlen(" r-xp"), &at, 16);
	at += strspn(at, " ");
	range.inode = strtoull(at + strcspn(at, " "), &at, 10);
	range.path = at + strspn(at, " ");
	return range;
}

void snapshot_mappings(struct samples *samples, struct task_moment at, uint64_t *digest)
{
	AUTO_FREE char *path = string_format("/proc/%d/maps", at.tid);
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_ARRAY ARRAY(char *) lines = { 0 };
	buffer_read_file(&text, path);
	uint64_t now = 0;
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		const char *permissions = strchr(line, ' ');
		if (!permissions || strlen(permissions) < strlen(" r-xp") || permissions[3] != 'x')
			continue;
		array_push(&lines, line);
		now = XXH3_64bits_withSeed(line, strlen(line), now);
	}
	if (now == *digest)
		return;
	*digest = now;
	array_for_each (line, &lines) {
		AUTO_FREE struct message *message = message_of_mapping(at, parse_line(*line));
		samples_apply(samples, message);
	}
}
