#include "workflow/doctor.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/resource.h>

#include "base/text.h"
#include "collect/stat/slots.h"
#include "elf/debug_file.h"
#include "pmu/sampling_group.h"
#include "process/installed.h"
#include "process/proc.h"
#include "workflow/count.h"
#include "workflow/self_test.h"

#define SET_PARANOID(level) "sudo sysctl kernel.perf_event_paranoid=" #level
#define INSTALL(package) "sudo apt install " package

static struct finding works(char *detail)
{
	return (struct finding){ .works = true, .detail = detail };
}

static struct finding fails(const char *detail, const char *remedy)
{
	return (struct finding){ .detail = string_copy(detail), .remedy = remedy };
}

// The text of an obstacle ends with ", until: " and its remedy, if it has one.
static struct finding fails_by(const char *obstacle)
{
	static const char joint[] = ", until: ";
	const char *remedy = strstr(obstacle, joint);
	if (!remedy)
		return fails(obstacle, NULL);
	return (struct finding){ .detail = string_copy_n(obstacle, remedy - obstacle),
				 .remedy = remedy + strlen(joint) };
}

// Why the named event cannot be counted, or NULL if it can.
static const char *obstacle_to(const struct machine *machine, const char *name)
{
	AUTO(event_choice_release) struct event_choice event = { 0 };
	AUTO(counter_close) struct counter counter = { 0 };
	event_choose(machine, name, &event);
	return counter_open(machine, &event, 0, &counter);
}

static struct finding check_sampling(const struct machine *machine)
{
	const char *obstacle = obstacle_to(machine, "cpu_clock");
	return obstacle ? fails_by(obstacle)
			: works(string_copy("record, lake and cargo sample by a timer"));
}

static struct finding check_kernel(const struct machine *machine)
{
	if (obstacle_to(machine, "cpu_clock:k"))
		return fails(
			"time in the kernel shows as one figure, and its events are not counted",
			perf_event_setting("paranoid", 0) > 1 && geteuid() ? SET_PARANOID(1)
									   : NULL);
	AUTO(file_close) FILE *symbols = fopen("/proc/kallsyms", "re");
	bool has_addresses = false;
	char line[512];
	for (int i = 0; i < 1000 && !has_addresses && symbols && fgets(line, sizeof(line), symbols);
	     i++)
		has_addresses = strtoull(line, NULL, 16);
	return has_addresses ? works(string_copy("stacks go on into the kernel"))
			     : fails("the kernel is sampled, but hides the names of its functions",
				     "sudo sysctl kernel.kptr_restrict=0");
}

static struct finding check_deep_stacks(const struct machine *machine)
{
	(void)machine;
	// The child never runs anything.
	AUTO(child_drop) struct child *child = NULL;
	AUTO(error_drop)
	struct error *err =
		child_prepare(&(struct launch){ (char *[]){ "a child", NULL } }, &child);
	if (err)
		return fails("sear cannot start a process", NULL);
	// The child is a fork of this process, so it has this byte at the same address.
	char byte = 0;
	if (process_read(child->pid, (uintptr_t)&byte, &byte, 1))
		return works(string_copy(
			"the memory of programs can be read, so stacks of any depth stay whole"));
	AUTO_BUFFER struct buffer scope = { 0 };
	buffer_read_file(&scope, "/proc/sys/kernel/yama/ptrace_scope");
	return fails("the memory of programs cannot be read, so stacks of more than 64 KB are cut",
		     buffer_text(&scope)[0] == '2' ? "sudo sysctl kernel.yama.ptrace_scope=1"
						   : NULL);
}

static struct finding check_buffers(const struct machine *machine)
{
	(void)machine;
	enum { WANTED_KB_PER_CPU = 1100 };
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_MEMLOCK, &limit);
	uint64_t kb_per_cpu = limit.rlim_max / 1024 / sysconf(_SC_NPROCESSORS_ONLN) +
			      perf_event_setting("mlock_kb", 0);
	if (kb_per_cpu >= WANTED_KB_PER_CPU || geteuid() == 0)
		return works(
			string_copy("there is enough locked memory for full windows of stack"));
	return fails("locked memory is short, so windows of stack shrink and samples can be lost",
		     "sudo sysctl kernel.perf_event_mlock_kb=4096");
}

static struct finding check_counters(const struct machine *machine)
{
	const char *obstacle = obstacle_to(machine, "cycles");
	if (obstacle)
		return fails_by(obstacle);
	struct buffer text = { 0 };
	for (size_t i = 0; i < machine->pmu_count; i++)
		buffer_format(&text, "%s%s (%s)", i ? " and " : "stat counts on ",
			      machine->pmus[i].name,
			      machine->pmus[i].core->name ?: "no known quirks");
	return works(buffer_take_text(&text));
}

static struct finding check_snapshots(const struct machine *machine)
{
	const char *obstacle = obstacle_to(machine, "cycles");
	if (obstacle)
		return fails("per-function IPC and miss rates need hardware counters", NULL);
	AUTO(sampling_group_release) struct sampling_group group;
	AUTO(error_drop)
	struct error *err = sampling_group_choose(
		machine, &(struct sampling_request){ .snapshot = true, .rate = 1000 }, trial_run,
		&group);
	if (err)
		return fails(err->message, NULL);
	struct buffer text = { 0 };
	buffer_format(&text, "%s takes the samples", group.events.items[0].name);
	for (size_t i = 1; i < group.events.count; i++)
		buffer_format(&text, "%s%s", i == 1 ? ", with " : ", ", group.events.items[i].name);
	return works(buffer_take_text(&text));
}

static struct finding check_topdown(const struct machine *machine)
{
	if (obstacle_to(machine, "cycles"))
		return fails("stat --topdown needs hardware counters", NULL);
	AUTO(slot_counters_close) struct slot_counters counters;
	AUTO(error_drop) struct error *err = slot_counters_open(machine, 0, &counters);
	return err ? fails(err->message, NULL)
		   : works(string_copy("stat --topdown counts issue slots"));
}

static struct finding check_library(const char *name, const char *use, const char *remedy)
{
	void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
	if (library)
		return works(string_format("%s is there, for %s", name, use));
	return (struct finding){ .detail =
					 string_format("%s is missing, and with it %s", name, use),
				 .remedy = remedy };
}

static struct finding check_event_names(const struct machine *machine)
{
	(void)machine;
	return check_library("libpfm.so.4", "the makers' names of events", INSTALL("libpfm4"));
}

static struct finding check_server(const struct machine *machine)
{
	(void)machine;
	return check_library("libmicrohttpd.so.12", "sear open", INSTALL("libmicrohttpd12"));
}

static struct finding check_screen(const struct machine *machine)
{
	(void)machine;
	return check_library("libncursesw.so.6", "sear show", INSTALL("libncursesw6"));
}

static struct finding check_sql(const struct machine *machine)
{
	(void)machine;
	return check_library("libsqlite3.so.0", "sear query", INSTALL("libsqlite3-0"));
}

static struct finding check_runtime(const char *name, const char *use)
{
	AUTO_FREE char *path = NULL;
	AUTO(error_drop) struct error *err = installed_file_find(name, &path);
	return err ? fails(err->message, "sudo make install") : works(string_copy(use));
}

static struct finding check_program(const char *name, const char *use, const char *remedy)
{
	AUTO_FREE char *path = find_program(name);
	if (path)
		return works(string_format("%s is there, for %s", path, use));
	return (struct finding){ .detail = string_format("%s is not on the PATH, and %s needs it",
							 name, use),
				 .remedy = remedy };
}

static struct finding check_counts(const struct machine *machine)
{
	(void)machine;
	const char *obstacle = translator_test_again();
	if (!obstacle)
		return check_runtime("sear-translator", "count runs programs under the translator");
	bool uses_valgrind = default_engine() == ENGINE_CALLGRIND;
	AUTO_FREE char *valgrind = find_program("valgrind");
	return (struct finding){
		.detail = string_format("%s, so count %s", obstacle,
					uses_valgrind ? "runs valgrind"
						      : "reads the CPU's inexact counter"),
		.remedy = uses_valgrind && !valgrind ? INSTALL("valgrind") : NULL
	};
}

static struct finding check_tracer(const struct machine *machine)
{
	(void)machine;
	return check_runtime("libsear-tracer.so", "trace has its runtime");
}

static struct finding check_containers(const struct machine *machine)
{
	(void)machine;
	AUTO_FREE char *docker = find_program("docker");
	AUTO_FREE char *podman = find_program("podman");
	return check_program(docker && !podman ? "docker" : "podman", "count --container",
			     INSTALL("podman"));
}

static int find_c_library(struct dl_phdr_info *object, size_t size, void *path)
{
	(void)size;
	if (text_starts_with(path_base_name(object->dlpi_name), "libc.so"))
		*(const char **)path = object->dlpi_name;
	return 0;
}

static struct finding check_library_names(const struct machine *machine)
{
	(void)machine;
	const char *path = "";
	dl_iterate_phdr(find_c_library, &path);
	AUTO(binary_drop) struct binary *binary = NULL;
	AUTO(error_drop) struct error *err = binary_open(path, &binary);
	struct section symbols;
	if (!err && (binary_find_section(binary, ".symtab", &symbols) || binary_debug_file(binary)))
		return works(string_copy("the C library's inner functions have names"));
	return fails("the C library's inner functions show as addresses", INSTALL("libc6-dbg"));
}

void doctor_run(struct findings *out)
{
	static const struct {
		const char *key, *title;
		struct finding (*check)(const struct machine *machine);
	} checks[] = {
		{ "sampling", "Sampling", check_sampling },
		{ "deep_stacks", "Deep stacks", check_deep_stacks },
		{ "buffers", "Sample buffers", check_buffers },
		{ "kernel", "Kernel frames", check_kernel },
		{ "library_names", "Library names", check_library_names },
		{ "counters", "Hardware counters", check_counters },
		{ "snapshots", "Snapshots", check_snapshots },
		{ "topdown", "Top-down", check_topdown },
		{ "event_names", "Event names", check_event_names },
		{ "exact_counts", "Exact counts", check_counts },
		{ "containers", "Containers", check_containers },
		{ "tracing", "Tracing", check_tracer },
		{ "server", "Browser view", check_server },
		{ "terminal", "Terminal view", check_screen },
		{ "sql", "SQL", check_sql },
	};
	AUTO(machine_release) struct machine machine;
	machine_read("", &machine);
	for (size_t i = 0; i < COUNT_OF(checks); i++) {
		struct finding finding = checks[i].check(&machine);
		finding.key = checks[i].key;
		finding.title = checks[i].title;
		array_push(out, finding);
	}
}

void findings_release(struct findings *findings)
{
	array_for_each (finding, findings)
		free(finding->detail);
	free(findings->items);
}
