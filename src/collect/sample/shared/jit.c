#include "collect/sample/shared/jit.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"
#include "process/proc.h"
#include "process/roots.h"

// File times come from a coarse clock, and a process's start is known to a tick.
#define CLOCK_SLACK_NS (50 * NS_PER_MS)

static bool is_anonymous(const char *path)
{
	return text_starts_with(path, "[anon") || text_equal(path, "[heap]");
}

static void meet(struct jit_process *process, struct tasks *tasks, uint32_t row, pid_t pid)
{
	struct process_status status = { .own_pid = pid, .owner = getuid() };
	process_status_read(pid, &status);
	struct thread_stat stat;
	uint64_t age_ns = thread_stat_read(pid, &stat)
				  ? clock_read_ns(CLOCK_BOOTTIME) - stat.start_since_boot_ns
				  : clock_now_ns() - tasks->start_ns -
					    tasks->rec->processes.items[row].start_ns;
	*process = (struct jit_process){ code_files_add_memory(tasks->files, "[anonymous]", row),
					 process_root(pid), status.own_pid, status.owner,
					 clock_read_ns(CLOCK_REALTIME) - age_ns };
}

bool jit_take_mapping(struct jit *jit, struct tasks *tasks, struct message *mapping)
{
	if (!path_is_jitdump(mapping->bytes) && !is_anonymous(mapping->bytes))
		return false;
	uint32_t thread = tasks_thread(tasks, mapping);
	uint32_t row = tasks->rec->threads.items[thread].process;
	array_extend(&jit->processes, (size_t)row + 1);
	struct jit_process *process = &jit->processes.items[row];
	if (!process->code)
		meet(process, tasks, row, mapping->pid);
	if (mapping->mapping.fd >= 0 && !process->has_dump) {
		process->dump_fd = fd_take(&mapping->mapping.fd);
		process->has_dump = true;
	}
	fd_close(&mapping->mapping.fd);
	address_space_map(&tasks_process_of(tasks, thread)->space, mapping->mapping.start,
			  mapping->mapping.end, 0, process->code);
	return true;
}

static void read_open_file(int fd, struct buffer *out)
{
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", fd);
	buffer_read_file(out, path);
}

// Anyone can write to /tmp, and an earlier process may have had the same id.
static void read_map(const struct jit_process *process, struct jit_symbols *out)
{
	AUTO_FREE char *path = string_format("%s/tmp/perf-%d.map", process->root, process->own_pid);
	AUTO(fd_close) int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat info;
	if (fd < 0 || fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) ||
	    (info.st_uid != process->owner && info.st_uid != getuid()) ||
	    timespec_to_ns(info.st_mtim) + CLOCK_SLACK_NS < process->start_unix_ns)
		return;
	AUTO_BUFFER struct buffer text = { 0 };
	read_open_file(fd, &text);
	jit_symbols_read_map(out, buffer_text(&text));
}

static void read_names(const struct jit_process *process, struct tasks *tasks,
		       struct jit_symbols *out)
{
	AUTO_BUFFER struct buffer dump = { 0 };
	if (process->has_dump)
		read_open_file(process->dump_fd, &dump);
	jit_symbols_read_dump(out, cursor_over(dump.items, dump.count));
	if (!out->list.count)
		read_map(process, out);
	struct recording *rec = tasks->rec;
	if (out->list.count) {
		rec->modules.items[process->code->module].path = recording_intern(rec, "[jit]");
		writer_row_changed(tasks->writer, TABLE_MODULES, process->code->module);
	} else {
		recording_add_note(
			rec,
			"Code that was made at run time has no names. Have its compiler write a "
			"perf map or a jitdump, as node does with --perf-basic-prof.");
	}
}

void jit_finish(struct jit *jit, struct tasks *tasks, struct jit_symbols *by_module)
{
	array_for_each (process, &jit->processes) {
		if (process->code && process->code->module)
			read_names(process, tasks, &by_module[process->code->module]);
		if (process->has_dump)
			close(process->dump_fd);
	}
	free(jit->processes.items);
}
