#include "collect/sample/shared/message.h"

#include "base/clock.h"
#include "base/text.h"
#include "process/arguments.h"
#include "process/proc.h"
#include "symbols/jit_symbols.h"

struct message *message_new(enum message_kind kind, uint64_t time_ns, size_t size)
{
	struct message *message = must_alloc(sizeof(*message) + size);
	*message = (struct message){ .kind = kind, .time_ns = time_ns, .size = size };
	return message;
}

static struct message *message_with_text(enum message_kind kind, uint64_t time_ns, const char *text)
{
	struct message *message = message_new(kind, time_ns, strlen(text) + 1);
	memcpy(message->bytes, text, message->size);
	return message;
}

bool sample_record_parse(const struct record_layout *layout, struct cursor body,
			 struct sample_record *out)
{
	struct cursor *c = &body;
	*out = (struct sample_record){ .at.pid = (pid_t)cursor_u32(c) };
	out->at.tid = (pid_t)cursor_u32(c);
	out->at.time_ns = cursor_u64(c);
	out->period = layout->has_period ? cursor_u64(c) : 0;
	if (layout->value_count && cursor_u64(c) != layout->value_count)
		return false;
	for (size_t i = 0; i < layout->value_count; i++) {
		out->totals.of[i] = cursor_u64(c);
		cursor_bytes(c, layout->values_have_loss * sizeof(uint64_t));
	}
	out->kernel_depth = layout->has_kernel_stack ? cursor_u64(c) : 0;
	if (out->kernel_depth > cursor_left(c) / sizeof(uint64_t))
		return false;
	out->kernel_stack = cursor_bytes(c, out->kernel_depth * sizeof(uint64_t));
	out->has_registers = cursor_u64(c) != PERF_SAMPLE_REGS_ABI_NONE;
	const void *registers = cursor_bytes(
		c, out->has_registers ? layout->arch->register_count * sizeof(uint64_t) : 0);
	uint64_t room = cursor_u64(c);
	out->window.bytes = cursor_bytes(c, room);
	out->window.size = room ? cursor_u64(c) : 0;
	if (c->overrun || out->window.size > room)
		return false;
	if (out->has_registers)
		arch_registers_from_perf(layout->arch, registers, &out->registers);
	out->window.address = out->registers.value[layout->arch->dwarf_sp];
	return true;
}

struct message *message_of_sample(const struct sample_record *record, uint16_t misc, uint32_t ring)
{
	size_t kernel_size = record->kernel_depth * sizeof(uint64_t);
	struct message *message =
		message_new(MESSAGE_SAMPLE, record->at.time_ns, kernel_size + record->window.size);
	memcpy(message->bytes, record->kernel_stack, kernel_size);
	memcpy(message->bytes + kernel_size, record->window.bytes, record->window.size);
	message->pid = record->at.pid;
	message->tid = record->at.tid;
	message->sample.registers = record->registers;
	message->sample.has_registers = record->has_registers;
	message->sample.in_kernel =
		(misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	message->sample.kernel_depth = record->kernel_depth;
	message->sample.ring = ring;
	message->sample.period = record->period;
	message->sample.totals = record->totals;
	return message;
}

// An inode that was written after it was mapped no longer holds the code that ran.
static bool written_since(const struct stat *identity, uint64_t mapped_ns)
{
	uint64_t now = clock_read_ns(CLOCK_REALTIME);
	uint64_t written = timespec_to_ns(identity->st_mtim);
	return written <= now && now - written + NS_PER_MS < clock_now_ns() - mapped_ns;
}

struct message *message_of_mapping(struct task_moment at, struct mapped_range range)
{
	const char *path = range.path;
	bool is_32_bit_vdso = text_equal(path, "[vdso]") && range.start <= UINT32_MAX;
	if (!*path || is_32_bit_vdso || text_starts_with(path, "//") ||
	    text_starts_with(path, "/dev/zero"))
		path = "[anonymous]";

	struct message *message = message_with_text(MESSAGE_MAPPING, at.time_ns, path);
	if (text_ends_with(path, " (deleted)"))
		message->bytes[strlen(path) - strlen(" (deleted)")] = '\0';
	message->pid = at.pid;
	message->tid = at.tid;
	message->mapping.start = range.start;
	message->mapping.end = range.end;
	message->mapping.file_offset = range.file_offset;
	message->mapping.root = NULL;
	int fd = path[0] == '/'
			 ? process_open_mapped_file(at.tid, message->bytes, range.start, range.end,
						    range.inode, &message->mapping.root)
			 : -1;
	struct stat *identity = memset(&message->mapping.identity, 0, sizeof(*identity));
	// A jitdump is mapped only to make it known, and grows.
	if (fd >= 0 && (fstat(fd, identity) != 0 ||
			(written_since(identity, at.time_ns) && !path_is_jitdump(path))))
		fd_close(&fd);
	message->mapping.fd = fd;
	return message;
}

static struct message *read_mapping(struct task_moment at, uint16_t misc, struct cursor *c)
{
	struct mapped_range range = { .start = cursor_u64(c) };
	range.end = range.start + cursor_u64(c);
	range.file_offset = cursor_u64(c);
	cursor_u64(c); // the device
	range.inode = cursor_u64(c);
	cursor_bytes(c, 2 * sizeof(uint64_t)); // the inode's generation, protection and flags
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		range.inode = 0;
	range.path = cursor_text(c);
	return message_of_mapping(at, range);
}

static struct message *read_task_change(enum message_kind kind, uint64_t time_ns, struct cursor *c)
{
	struct message *message = message_new(kind, time_ns, 0);
	message->pid = (pid_t)cursor_u32(c);
	message->parent.pid = (pid_t)cursor_u32(c);
	message->tid = (pid_t)cursor_u32(c);
	message->parent.tid = (pid_t)cursor_u32(c);
	return message;
}

// The arguments are copied at once, as a compiler may end before the message is handled.
static struct message *message_of_exec(pid_t pid, uint64_t time_ns, const char *name)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	buffer_add(&bytes, name, strlen(name) + 1);
	arguments_copy(pid, name, &bytes);
	struct message *message = message_new(MESSAGE_EXEC, time_ns, bytes.count);
	memcpy(message->bytes, bytes.items, bytes.count);
	return message;
}

static enum message_kind kind_of_switch(uint16_t misc)
{
	if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
		return MESSAGE_SWITCH_IN;
	return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? MESSAGE_PREEMPTED : MESSAGE_BLOCKED;
}

struct message *message_from_record(const struct record_layout *layout,
				    const struct perf_event_header *header, struct cursor body)
{
	// Every record but a sample ends with its time.
	uint64_t time_ns;
	if (cursor_left(&body) < sizeof(time_ns))
		return NULL;
	memcpy(&time_ns, body.end - sizeof(time_ns), sizeof(time_ns));
	if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
		return read_task_change(header->type == PERF_RECORD_FORK ? MESSAGE_FORK
									 : MESSAGE_EXIT,
					time_ns, &body);

	pid_t pid = (pid_t)cursor_u32(&body);
	pid_t tid = (pid_t)cursor_u32(&body);
	struct message *message = NULL;
	switch (header->type) {
	case PERF_RECORD_MMAP2:
		message = read_mapping((struct task_moment){ pid, tid, time_ns }, header->misc,
				       &body);
		break;
	case PERF_RECORD_COMM:
		message = header->misc & PERF_RECORD_MISC_COMM_EXEC
				  ? message_of_exec(pid, time_ns, cursor_text(&body))
				  : message_with_text(MESSAGE_NAME, time_ns, cursor_text(&body));
		break;
	case PERF_RECORD_SWITCH:
		message = message_new(kind_of_switch(header->misc), time_ns, 0);
		break;
	case PERF_RECORD_LOST:
		message = message_new(layout->is_task_ring ? MESSAGE_LOST_TASK_RECORDS
							   : MESSAGE_LOST_SAMPLES,
				      time_ns, 0);
		message->lost.count = cursor_u64(&body);
		message->lost.ring = layout->ring;
		return message;
	case PERF_RECORD_THROTTLE:
		return message_new(MESSAGE_THROTTLED, time_ns, 0);
	default:
		break;
	}
	if (message) {
		message->pid = pid;
		message->tid = tid;
	}
	return message;
}

static struct task_moment moment_of(const struct message *message)
{
	return (struct task_moment){ message->pid, message->tid, message->time_ns };
}

uint32_t tasks_thread(struct tasks *tasks, const struct message *message)
{
	return tasks_thread_at(tasks, moment_of(message));
}

struct code_file *tasks_add_file(struct tasks *tasks, struct message *message)
{
	struct code_file *file =
		code_files_add(tasks->files, message->bytes, fd_take(&message->mapping.fd),
			       &message->mapping.identity);
	file->root = file->root ?: message->mapping.root;
	return file;
}

static void apply_mapping(struct tasks *tasks, struct message *message)
{
	struct code_file *file = tasks_add_file(tasks, message);
	address_space_map(&tasks_process_of(tasks, tasks_thread(tasks, message))->space,
			  message->mapping.start, message->mapping.end,
			  message->mapping.file_offset, file);
	tasks_try_for_files(tasks, tasks_thread(tasks, message));
}

static void apply_exec(struct tasks *tasks, const struct message *message)
{
	size_t name_size = strlen(message->bytes) + 1;
	tasks_exec(tasks, moment_of(message), message->bytes);
	tasks_take_arguments(tasks, message->pid, message->bytes + name_size,
			     message->size - name_size);
}

void tasks_apply(struct tasks *tasks, struct message *message)
{
	struct task_moment at = moment_of(message);
	if (message->kind == MESSAGE_MAPPING)
		apply_mapping(tasks, message);
	else if (message->kind == MESSAGE_NAME)
		tasks_rename(tasks, at, message->bytes);
	else if (message->kind == MESSAGE_EXEC)
		apply_exec(tasks, message);
	else if (message->kind == MESSAGE_FORK)
		tasks_fork(tasks, at, message->parent.pid, message->parent.tid);
	else if (message->kind == MESSAGE_EXIT)
		tasks_exit(tasks, at);
}
