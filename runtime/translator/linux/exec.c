#include "translator/linux/exec.h"

#include <fcntl.h>

#include "translator/base/vm_areas.h"
#include "translator/linux/abi.h"
#include "translator/linux/memory_limits.h"
#include "translator/linux/own_file.h"
#include "translator/linux/threads.h"
#include "translator/loader/executable.h"

enum { FOLDER, PATH, WORDS, VARIABLES, FLAGS };

char translator_path[WIRE_PATH_SIZE];

// Leaves room for the translator's two variables before the program's.
static long copy_variables(struct thread *thread, uint64_t variables)
{
	for (size_t i = 2; i < COUNT_OF(thread->environment); i++, variables += sizeof(char *)) {
		thread->environment[i] = NULL;
		if (variables && !program_read(&thread->environment[i], variables, sizeof(char *)))
			return -EFAULT;
		if (!thread->environment[i])
			return 0;
	}
	return -E2BIG;
}

static long exec_translator(struct thread *thread, const uint64_t arguments[6], const char *path,
			    int fd)
{
	char settings[96];
	char program[WIRE_PATH_SIZE + 64];
	long result = copy_variables(thread, arguments[VARIABLES]);
	if (failed(result))
		return result;
	text_format(settings, sizeof(settings), WIRE_SETTINGS_VARIABLE "=%lu,%lu,%lu",
		    shared_segment_id, thread->slot + 1UL, fd + 1UL);
	if (*path == '/' || (int)arguments[FOLDER] == AT_FDCWD)
		text_format(program, sizeof(program), WIRE_PROGRAM_VARIABLE "=%s", path);
	else
		text_format(program, sizeof(program), WIRE_PROGRAM_VARIABLE "=/dev/fd/%lu%s%s",
			    (uint64_t)(int)arguments[FOLDER], *path ? "/" : "", path);
	memory_limits_copy(thread, thread);
	thread->environment[0] = settings;
	thread->environment[1] = program;
	uint64_t call[6] = { (uint64_t)"/proc/self/exe", arguments[WORDS],
			     (uint64_t)thread->environment };
	result = program_call(SYS_execve, call);
	call[0] = (uint64_t)translator_path;
	return result == -ENOENT || result == -EACCES ? program_call(SYS_execve, call) : result;
}

long exec_for_program(struct thread *thread, const uint64_t arguments[6])
{
	const char *path = program_text(arguments[PATH]);
	if (!path)
		return -EFAULT;
	if (names_own_file(thread, arguments[PATH]))
		path = program_path;
	struct executable executable = { .obstacle = NULL };
	int fd = executable_open(&executable, arguments[FOLDER], path, arguments[FLAGS]);
	bool is_runnable = executable_resolve(&executable, fd < 0 ? fd : system_call(SYS_dup, fd));
	executable_close(&executable);
	thread_update_name(thread);

	long result = -ENOENT;
	if (is_runnable && !shared_can_attach_again())
		executable.obstacle = "it runs as another user or in another IPC namespace";
	else if (is_runnable && !wire_is_abandoned(shared))
		result = exec_translator(thread, arguments, path, fd);
	if (fd >= 0)
		system_call(SYS_close, fd);
	// The kernel knows best why a file cannot run, and may be able to run it after all.
	if (result == -ENOENT || result == -EACCES) {
		text_format(thread->wire.exec_failure, WIRE_TEXT_SIZE, "%s ran %s, as %s", path,
			    shared_unmeasured(),
			    executable.obstacle ? executable.obstacle
						: "the translator cannot be started there");
		bool may_run = is_runnable || executable.obstacle;
		if (may_run)
			memory_limits_hand_over(thread, true);
		result = program_call(SYS_execveat,
				      (uint64_t[6]){ arguments[FOLDER], (uint64_t)path,
						     arguments[WORDS], arguments[VARIABLES],
						     arguments[FLAGS] });
		if (may_run)
			memory_limits_hand_over(thread, false);
	}
	thread->wire.exec_failure[0] = '\0';
	return result;
}
