// Where the kernel starts the translator: it loads the program that its variables name, and runs
// it.
#include <fcntl.h>
#include <linux/prctl.h>

#include "translator/base/vm_areas.h"
#include "translator/engine/arch.h"
#include "translator/engine/call_flow.h"
#include "translator/engine/indirect.h"
#include "translator/engine/links.h"
#include "translator/engine/shadow_stack.h"
#include "translator/engine/tool.h"
#include "translator/engine/translate.h"
#include "translator/linux/abi.h"
#include "translator/linux/exec.h"
#include "translator/linux/hermetic_timers.h"
#include "translator/linux/mappings.h"
#include "translator/linux/memory_limits.h"
#include "translator/linux/signals.h"
#include "translator/linux/threads.h"
#include "translator/linux/vdso.h"
#include "translator/loader/first_stack.h"

#define TOOL(name) extern const struct tool name;
#include "translator/tools/list.h"
#undef TOOL

static const struct tool *const all_tools[] = {
#define TOOL(name) &(name),
#include "translator/tools/list.h"
	NULL
};

// The architecture's _start calls it.
_Noreturn void start(uint64_t *kernel_stack);

struct settings {
	uint64_t segment;
	uint32_t predecessor; // a slot plus one
	int fd;
};

static struct launch read_launch(uint64_t *kernel_stack, struct settings *settings)
{
	struct launch launch = { .words = (char **)kernel_stack + 1 };
	char **variables = launch.words + kernel_stack[0] + 1;
	const char *numbers =
		variables[0] ? text_after(variables[0], WIRE_SETTINGS_VARIABLE "=") : NULL;
	launch.path = numbers && variables[1] ? text_after(variables[1], WIRE_PROGRAM_VARIABLE "=")
					      : NULL;
	if (!launch.path)
		refuse("the translator is started by `sear count`");
	launch.variables = variables + 2;
	while (*variables)
		variables++;
	launch.auxiliary = (const Elf64_auxv_t *)(variables + 1);
	settings->segment = text_take_number(&numbers);
	numbers += *numbers == ',';
	settings->predecessor = text_take_number(&numbers);
	numbers += *numbers == ',';
	settings->fd = (int)text_take_number(&numbers) - 1;
	return launch;
}

static void resolve(struct executable *executable, const struct launch *launch,
		    const struct settings *settings)
{
	int fd = settings->fd >= 0 ? settings->fd
				   : executable_open(executable, AT_FDCWD, launch->path, 0);
	if (executable_resolve(executable, fd))
		return;
	if (!settings->predecessor)
		shared->start_error = executable->error ? executable->error : -1;
	refuse("%s", executable->obstacle ? executable->obstacle : "it changed as it started");
}

static uint64_t load(const struct elf_file *file)
{
	uint64_t bias = 0;
	if (file->header.e_type == ET_DYN) {
		uint64_t room = vm_areas_find_room(
			file->end - file->start + file->alignment - PAGE_SIZE, true);
		bias = ((room + file->alignment - 1) & -file->alignment) - file->start;
	}
	if (failed(elf_file_map(file, bias, mapping_create)))
		refuse("its segments cannot be mapped");
	return bias;
}

static void take_name(struct thread *thread, const char *path)
{
	const char *name = path;
	for (; *path; path++)
		if (*path == '/')
			name = path + 1;
	system_call(SYS_prctl, PR_SET_NAME, name);
	thread_update_name(thread);
}

// The process may be gone before sear could find them in /proc.
static void show_arguments(struct wire_slot *slot, char *const *words)
{
	long size = system_call(SYS_getcwd, slot->arguments, WIRE_PATH_SIZE);
	if (failed(size))
		return;
	for (; *words && size + strlen(*words) < WIRE_ARGUMENTS_SIZE; words++) {
		memcpy(slot->arguments + size, *words, strlen(*words) + 1);
		size += strlen(*words) + 1;
	}
	slot->arguments_size = size;
}

// NULL if there is no room.
static struct thread *join_run(const struct launch *launch, struct wire_thread *before,
			       uint32_t predecessor)
{
	uint32_t image = shared_take_image();
	struct thread *thread = image == NO_SLOT ? NULL : thread_new(NULL, image);
	if (!thread)
		return NULL;
	translate_into_image(image);
	thread_adopt(thread);
	show_arguments(slot_of(thread), launch->words);
	thread->wire.origin = WIRE_EXEC;
	thread->wire.maker = before ? predecessor : 0;
	if (before) {
		thread->lineage = scramble(~((struct thread *)before)->lineage);
		thread->wire.has_foreign_pid = thread->children_have_foreign_pids =
			before->has_foreign_pid;
		system_call(SYS_munmap, before, WIRE_THREAD_SIZE);
	}
	// That also ends all threads of the old program, whose slots others may take at once.
	shared_start_thread(&thread->wire, thread->slot);
	return thread;
}

// Returns only if the kernel cannot run the program.
static void exec_natively(const struct launch *launch, const struct settings *settings)
{
	if (settings->fd >= 0)
		system_call(SYS_close, settings->fd);
	memory_limits_hand_over(NULL, true);
	system_call(SYS_execve, launch->path, launch->words, launch->variables);
}

static _Noreturn void run_uncounted(const struct launch *launch, const struct settings *settings,
				    struct wire_thread *before)
{
	report_gap("%s ran %s, as " TOO_MANY_AT_ONCE, launch->path, shared_unmeasured());
	if (before)
		shared_end_thread(before, settings->predecessor - 1);
	exec_natively(launch, settings);
	refuse(TOO_MANY_AT_ONCE);
}

void start(uint64_t *kernel_stack)
{
	static struct executable executable;
	struct settings settings;
	struct launch launch = read_launch(kernel_stack, &settings);
	page_size = auxiliary_value(launch.auxiliary, AT_PAGESZ);
	memory_limits_start();
	if (!shared_attach(settings.segment)) {
		// The command ended while this process was in its exec, as with `daemon & exit`.
		if (settings.predecessor)
			exec_natively(&launch, &settings);
		refuse(OUT_OF_REACH);
	}
	bool has_slots = shared_reach_slots();
	text_format(program_path, sizeof(program_path), "%s", launch.path);
	struct wire_thread *before = has_slots && settings.predecessor
					     ? shared_map_thread(settings.predecessor - 1, NULL)
					     : NULL;
	if (before)
		memory_limits_inherit((struct thread *)before);
	struct thread *thread = has_slots ? join_run(&launch, before, settings.predecessor) : NULL;
	if (!thread)
		run_uncounted(&launch, &settings, before);
	take_name(thread, launch.path);
	resolve(&executable, &launch, &settings);
	launch.capabilities =
		arch_start((struct capabilities){ auxiliary_value(launch.auxiliary, AT_HWCAP),
						  auxiliary_value(launch.auxiliary, AT_HWCAP2) });
	system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", translator_path,
		    sizeof(translator_path) - 1);
	tools_start(all_tools);

	const struct elf_file *program = &executable.program;
	vm_areas_add((struct vm_area){ OWN_START, OWN_END, .is_reserved = true });
	cache_create(program->header.e_type == ET_EXEC && program->end > NEAR_CACHE_START);
	links_start();
	indirect_start();
	shadow_stacks_start();
	shadow_stack_begin(thread, NULL, false);
	launch.program_bias = load(program);
	thread->pc = launch.program_bias + program->header.e_entry;
	if (executable.loader.fd >= 0) {
		flow_expect_program(thread->pc);
		launch.loader_bias = load(&executable.loader);
		thread->pc = launch.loader_bias + executable.loader.header.e_entry;
	}
	descriptor_path(program->fd, program_path, sizeof(program_path));
	if (!*program_path)
		text_format(program_path, sizeof(program_path), "%s", launch.path);
	executable_close(&executable);

	// A count has no vdso, whose loops and version would change it.
	launch.vdso =
		vdso_start(auxiliary_value(launch.auxiliary, AT_SYSINFO_EHDR), shared->keeps_vdso);
	thread->registers[STACK_POINTER] = first_stack_build(&launch, &executable);
	flow_start(thread);
	abi_reset_registers(thread);
	hermetic_timers_start();
	signals_start(thread);
	run_thread();
}
