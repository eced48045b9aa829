#include "pmu/counter.h"

#include <errno.h>

const char no_pmu_obstacle[] =
	"this machine has no hardware counters, as is usual in a virtual one";

bool counter_is_forbidden(int os_code)
{
	return os_code == EACCES || os_code == EPERM;
}

int counter_open_code(const struct event_code *code, enum cpu_modes *modes, pid_t pid, int leader)
{
	struct perf_event_attr attributes = { 0 };
	set_event(&attributes, code, *modes);
	attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attributes.inherit = 1;
	attributes.disabled = attributes.enable_on_exec = leader < 0;
	int fd = perf_event_open_in_group(&attributes, pid, -1, leader);
	if (fd >= 0 || *modes != MODES_ALL || !counter_is_forbidden(errno))
		return fd;
	*modes = MODES_USER;
	return counter_open_code(code, modes, pid, leader);
}

// Intel's AnyThread bit.
static bool counts_both_threads(const struct machine *machine, const struct event_choice *choice)
{
	return machine->id.isa == ISA_X86 && machine->id.vendor == VENDOR_INTEL &&
	       choice->is_of_cores && choice->codes[0].type == PERF_TYPE_RAW &&
	       choice->codes[0].config[0] >> 21 & 1;
}

const char *counter_obstacle(const struct machine *machine, const struct event_choice *choice,
			     enum cpu_modes modes, int os_code)
{
	static const char needs_kernel[] =
		"only root may count that, until: sudo sysctl kernel.perf_event_paranoid=1";
	if (choice->is_of_cores && !machine->pmu_count)
		return no_pmu_obstacle;
	if (os_code == EACCES && perf_event_setting("paranoid", 0) > 2)
		return "the kernel forbids counting, until: sudo sysctl kernel.perf_event_paranoid=2";
	if (os_code == EACCES && counts_both_threads(machine, choice))
		return "it counts both threads of a core, which only root may, until: sudo sysctl kernel.perf_event_paranoid=0";
	if (os_code == EACCES && modes != MODES_USER)
		return needs_kernel;
	if (counter_is_forbidden(os_code) || os_code == ENOSYS)
		return "the perf_event_open system call is blocked; a container must allow it";
	if (os_code == EMFILE || os_code == ENFILE)
		return "too many files are open; raise ulimit -n";
	// Some counters cannot leave the kernel out. Those of x86 and Arm cores can, and there
	// EINVAL stands for an event that the core lacks.
	bool has_modes =
		choice->is_of_cores && (machine->id.isa == ISA_X86 || machine->id.isa == ISA_ARM);
	if (os_code == EINVAL && modes == MODES_USER && !has_modes)
		return choice->modes == MODES_USER ? "it cannot be limited to user mode here"
						   : needs_kernel;
	return "this CPU has no such event";
}

const char *counter_open(const struct machine *machine, const struct event_choice *choice,
			 pid_t pid, struct counter *out)
{
	*out = (struct counter){ .modes = choice->modes };
	int os_code = ENOENT;
	for (size_t i = 0; i < MAX_CORE_PMUS; i++) {
		if (!choice->has_code[i])
			continue;
		int fd = counter_open_code(&choice->codes[i], &out->modes, pid, -1);
		if (fd < 0)
			os_code = errno;
		else
			out->fds[out->fd_count++] = fd;
	}
	out->covers_all_cores = !choice->is_of_cores || out->fd_count == machine->pmu_count;
	if (!out->fd_count)
		return counter_obstacle(machine, choice, out->modes, os_code);
	if (out->modes != MODES_USER || !choice->standard || !choice->standard->needs_kernel_mode)
		return NULL;
	counter_close(out);
	return choice->modes == MODES_USER ? "it happens in the kernel, never in user mode"
					   : counter_obstacle(machine, choice, MODES_ALL, EACCES);
}

struct reading reading_from(int fd)
{
	struct reading reading;
	return read(fd, &reading, sizeof(reading)) == sizeof(reading) ? reading
								      : (struct reading){ 0 };
}

// On a hybrid machine each kind of core reports the whole time as enabled, and only its own part as
// running. Adding up the running times keeps time on another kind of core from looking like
// multiplexing, while true multiplexing still shows.
void reading_add_core(struct reading *sum, struct reading part)
{
	sum->value += part.value;
	sum->enabled_ns = MAX(sum->enabled_ns, part.enabled_ns);
	sum->running_ns = MIN(sum->running_ns + part.running_ns, sum->enabled_ns);
}

struct reading counter_read(const struct counter *counter)
{
	struct reading sum = { 0 };
	for (size_t i = 0; i < counter->fd_count; i++)
		reading_add_core(&sum, reading_from(counter->fds[i]));
	// The time on other kinds of core must not be filled in by scaling.
	if (!counter->covers_all_cores)
		sum.enabled_ns = sum.running_ns;
	return sum;
}

void counter_close(struct counter *counter)
{
	while (counter->fd_count)
		close(counter->fds[--counter->fd_count]);
}
