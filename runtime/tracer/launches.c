// Tells sear of each program that is about to start, since one that the runtime cannot enter will
// not report itself. This also runs after vfork, so it takes no memory but the stack's.
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "next.h"
#include "ring.h"

static bool keeps_runtime(char *const *variables)
{
	static const char memory[] = TRACE_VARIABLE "=", preload[] = "LD_PRELOAD=";
	bool has_memory = false, has_preload = false;
	for (; variables && *variables; variables++) {
		has_memory |= strncmp(*variables, memory, strlen(memory)) == 0;
		// The loader takes the last. The second name is for a path that cannot be quoted.
		if (strncmp(*variables, preload, strlen(preload)) == 0)
			has_preload =
				strstr(*variables, "/libsear-") || strstr(*variables, "/proc/");
	}
	return has_memory && has_preload;
}

static bool try_path(struct trace_mailbox *mailbox, const char *folder, size_t folder_length,
		     const char *name)
{
	if (folder_length + 1 + strlen(name) >= sizeof(mailbox->text))
		return false;
	char *end = mempcpy(mailbox->text, folder, folder_length);
	if (folder_length)
		*end++ = '/';
	memcpy(end, name, strlen(name) + 1);
	return system_call(SYS_faccessat, AT_FDCWD, mailbox->text, X_OK) == 0;
}

static bool find_program(struct trace_mailbox *mailbox, const char *name, bool searches)
{
	if (!searches || strchr(name, '/'))
		return try_path(mailbox, "", 0, name);
	for (const char *folder = getenv("PATH") ?: "/bin:/usr/bin";; folder++) {
		size_t length = strcspn(folder, ":");
		if (try_path(mailbox, folder, length, name))
			return true;
		folder += length;
		if (!*folder)
			return false;
	}
}

static void announce(const char *name, bool searches, char *const *variables)
{
	// A bad pointer must still get its error from the kernel.
	if (!channel_is_open() ||
	    (!searches && system_call(SYS_faccessat, AT_FDCWD, name, X_OK) != 0))
		return;
	uint64_t mask = signals_block();
	struct trace_mailbox *mailbox = mailbox_claim(TRACE_ASK_LAUNCH, 0);
	if (mailbox) {
		if (!find_program(mailbox, name, searches))
			mailbox->text[0] = '\0';
		mailbox->address = !keeps_runtime(variables) ? TRACE_LAUNCH_WITHOUT_VARIABLES
				   : channel_is_in_reach()   ? TRACE_LAUNCH_USUAL
							     : TRACE_LAUNCH_OUT_OF_REACH;
		uint64_t answer[2];
		mailbox_ask(mailbox, answer);
	}
	signals_set_mask(mask);
}

EXPORTED int execve(const char *path, char *const words[], char *const variables[])
{
	announce(path, false, variables);
	return NEXT(execve)(path, words, variables);
}

EXPORTED int execv(const char *path, char *const words[])
{
	announce(path, false, environ);
	return NEXT(execv)(path, words);
}

EXPORTED int execvp(const char *name, char *const words[])
{
	announce(name, true, environ);
	return NEXT(execvp)(name, words);
}

EXPORTED int execvpe(const char *name, char *const words[], char *const variables[])
{
	announce(name, true, variables);
	return NEXT(execvpe)(name, words, variables);
}

// Declares `words`, and leaves `rest` behind the NULL that ends them.
#define GATHER_WORDS(first)                                  \
	va_list rest;                                        \
	size_t count = 1;                                    \
	va_start(rest, first);                               \
	while (va_arg(rest, char *))                         \
		count++;                                     \
	va_end(rest);                                        \
	char **words = alloca((count + 1) * sizeof(*words)); \
	words[0] = (char *)(first);                          \
	va_start(rest, first);                               \
	for (size_t i = 1; i <= count; i++)                  \
	words[i] = va_arg(rest, char *)

EXPORTED int execl(const char *path, const char *first, ...)
{
	GATHER_WORDS(first);
	va_end(rest);
	return execv(path, words);
}

EXPORTED int execlp(const char *name, const char *first, ...)
{
	GATHER_WORDS(first);
	va_end(rest);
	return execvp(name, words);
}

EXPORTED int execle(const char *path, const char *first, ...)
{
	GATHER_WORDS(first);
	char **variables = va_arg(rest, char **);
	va_end(rest);
	return execve(path, words, variables);
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const words[],
			 char *const variables[])
{
	announce(path, false, variables);
	return NEXT(posix_spawn)(pid, path, actions, attributes, words, variables);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const words[],
			  char *const variables[])
{
	announce(name, true, variables);
	return NEXT(posix_spawnp)(pid, name, actions, attributes, words, variables);
}
