#include "process/family.h"

#include "base/buffer.h"
#include "base/clock.h"

#define LEAST_GAP_NS (2 * NS_PER_MS)
#define LONGEST_GAP_NS (100 * NS_PER_MS)

static long newest_pid(void)
{
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_read_file(&text, "/proc/loadavg");
	const char *last = strrchr(buffer_text(&text), ' ');
	return last ? strtol(last, NULL, 10) : 0;
}

static bool descends_from_member(const struct family *family, pid_t pid)
{
	enum { MAX_GENERATIONS = 64 };
	struct process_status status = { .parent = pid };
	for (size_t i = 0; i < MAX_GENERATIONS && !pid_list_has(&family->members, status.parent);
	     i++)
		if (pid_list_has(&family->strangers, status.parent) ||
		    !process_status_read(status.parent, &status))
			return false;
	return pid_list_has(&family->members, status.parent);
}

bool family_look(struct family *family)
{
	uint64_t gap_ns = clock_now_ns() - family->looked_ns;
	if (gap_ns < LEAST_GAP_NS)
		return false;
	long last_pid = newest_pid();
	if (last_pid == family->last_pid && gap_ns < LONGEST_GAP_NS)
		return false;
	AUTO_ARRAY struct pid_list all = { 0 };
	struct pid_list members = { 0 };
	struct pid_list strangers = { 0 };
	pid_list_sort(&family->members);
	list_processes(&all);
	array_for_each (pid, &all) {
		struct pid_list *list = *pid != getpid() && descends_from_member(family, *pid)
						? &members
						: &strangers;
		array_push(list, *pid);
	}
	family_release(family);
	*family = (struct family){ members, strangers, .last_pid = last_pid };
	array_for_each (pid, &members) {
		all.count = 0;
		list_threads(*pid, &all);
		array_for_each (tid, &all)
			array_push(&family->threads, (struct family_thread){ *pid, *tid });
	}
	family->looked_ns = clock_now_ns();
	return true;
}

void family_release(struct family *family)
{
	free(family->members.items);
	free(family->strangers.items);
	free(family->threads.items);
}
