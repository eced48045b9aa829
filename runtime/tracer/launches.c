// Wraps exec and posix_spawn. The wrappers tell sear of each program that is about to start, since
// one that the runtime cannot enter will not report itself. They also take the runtime out of
// LD_PRELOAD where the loader would complain of it. This code also runs after vfork, so it
// allocates only on the stack.
#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/execl.h"
#include "libc.h"
#include "next.h"
#include "ring.h"

#define PRELOAD "LD_PRELOAD="

WRAPPER(execve);
WRAPPER(execv);
WRAPPER(execvp);
WRAPPER(execvpe);
WRAPPER(execl);
WRAPPER(execlp);
WRAPPER(execle);
WRAPPER(posix_spawn);
WRAPPER(posix_spawnp);

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Returns the last variable with this prefix, which is the one that the loader uses, or NULL.
static const char *find_variable(char *const *variables, const char *prefix)
{
	const char *found = NULL;
	for (; variables && *variables; variables++)
		found = starts_with(*variables, prefix) ? *variables : found;
	return found;
}

static size_t entry_length(const char *list, const char *separators)
{
	size_t length = 0;
	while (!strchr(separators, list[length]))
		length++;
	return length;
}

// The runtime's entry in this LD_PRELOAD, or NULL. Only the end of its path is sure to be as
// written, since the loader has expanded the rest.
static const char *find_runtime(const char *preload)
{
	const char *path = libc_own_object()->l_name, *name = path;
	for (const char *letter = path; *letter && !starts_with(path, "/proc/"); letter++)
		name = *letter == '/' ? letter : name;
	for (const char *entry = preload ? preload + strlen(PRELOAD) : ""; *entry;) {
		size_t length = entry_length(entry, ": ");
		if (length >= strlen(name) && starts_with(entry + length - strlen(name), name))
			return entry;
		entry += length + (entry[length] != '\0');
	}
	return NULL;
}

static bool try_path(struct trace_mailbox *mailbox, const char *folder, size_t folder_length,
		     const char *name)
{
	if (folder_length + 1 + strlen(name) >= sizeof(mailbox->text))
		return false;
	char *end = (char *)memcpy(mailbox->text, folder, folder_length) + folder_length;
	if (folder_length)
		*end++ = '/';
	memcpy(end, name, strlen(name) + 1);
	return system_call(SYS_faccessat, AT_FDCWD, mailbox->text, X_OK) == 0;
}

static bool find_program(struct trace_mailbox *mailbox, const char *name, bool searches)
{
	if (!searches || strchr(name, '/'))
		return try_path(mailbox, "", 0, name);
	const char *path = find_variable(environ, "PATH=") ?: "PATH=/bin:/usr/bin";
	for (const char *folder = path + strlen("PATH=");; folder++) {
		size_t length = entry_length(folder, ":");
		if (try_path(mailbox, folder, length, name))
			return true;
		folder += length;
		if (!*folder)
			return false;
	}
}

// Tells sear of a program that is about to start. Returns whether its loader would complain of the
// runtime.
static bool announce(const char *name, bool searches, bool keeps_runtime)
{
	uint64_t answer[2] = { 0, 0 };
	uint64_t mask = signals_block();
	struct trace_mailbox *mailbox = mailbox_claim(TRACE_ASK_LAUNCH, 0);
	if (mailbox) {
		if (!find_program(mailbox, name, searches))
			mailbox->text[0] = '\0';
		mailbox->address = !keeps_runtime	   ? TRACE_LAUNCH_WITHOUT_VARIABLES
				   : channel_is_in_reach() ? TRACE_LAUNCH_USUAL
							   : TRACE_LAUNCH_OUT_OF_REACH;
		mailbox_ask(mailbox, answer);
	}
	signals_set_mask(mask);
	return answer[0];
}

// Returns whether the program must start without the runtime.
static bool check_launch(const char *name, bool searches, char *const *variables)
{
	if (channel_was_left())
		return true;
	// A bad pointer must still get its error from the kernel.
	if (!searches && system_call(SYS_faccessat, AT_FDCWD, name, X_OK) != 0)
		return false;
	bool keeps_runtime = find_runtime(find_variable(variables, PRELOAD)) &&
			     find_variable(variables, TRACE_VARIABLE "=");
	// Under another user or root directory, the runtime's file may be unreadable.
	return (channel_is_open() && announce(name, searches, keeps_runtime)) ||
	       system_call(SYS_faccessat, AT_FDCWD, libc_own_object()->l_name, R_OK) != 0;
}

// Returns the bytes that a copy of the variables without the runtime takes, or 0 if they can stay.
static size_t prepare(const char *name, bool searches, char *const *variables)
{
	if (!libc_own_object() || !check_launch(name, searches, variables))
		return 0;
	const char *preload = find_variable(variables, PRELOAD);
	if (!find_runtime(preload))
		return 0;
	size_t count = 0;
	while (variables[count])
		count++;
	return (count + 1) * sizeof(*variables) + strlen(preload) + 1;
}

static char *const *copy_without_runtime(char *const *variables, char **copy, size_t size)
{
	const char *preload = find_variable(variables, PRELOAD);
	const char *entry = find_runtime(preload), *rest = entry + entry_length(entry, ": ");
	rest += *rest != '\0';
	char *shorter = (char *)copy + size - (strlen(preload) + 1);
	memcpy(shorter, preload, entry - preload);
	memcpy(shorter + (entry - preload), rest, strlen(rest) + 1);
	size_t count = 0;
	for (; *variables; variables++)
		if (!starts_with(*variables, PRELOAD))
			copy[count++] = *variables;
	if (strcmp(shorter, PRELOAD) != 0)
		copy[count++] = shorter;
	copy[count] = NULL;
	return copy;
}

// The variables to start the program with. They last until the calling function returns.
#define PREPARE(name, searches, variables)                                                   \
	({                                                                                   \
		size_t size_ = prepare(name, searches, variables);                           \
		size_ ? copy_without_runtime(variables, alloca(size_), size_) : (variables); \
	})

EXPORTED int execve(const char *path, char *const words[], char *const variables[])
{
	return NEXT(execve)(path, words, PREPARE(path, false, variables));
}

EXPORTED int execv(const char *path, char *const words[])
{
	char *const *variables = PREPARE(path, false, environ);
	return variables == environ ? NEXT(execv)(path, words)
				    : NEXT(execve)(path, words, variables);
}

EXPORTED int execvp(const char *name, char *const words[])
{
	char *const *variables = PREPARE(name, true, environ);
	return variables == environ ? NEXT(execvp)(name, words)
				    : NEXT(execvpe)(name, words, variables);
}

EXPORTED int execvpe(const char *name, char *const words[], char *const variables[])
{
	return NEXT(execvpe)(name, words, PREPARE(name, true, variables));
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const words[],
			 char *const variables[])
{
	return NEXT(posix_spawn)(pid, path, actions, attributes, words,
				 PREPARE(path, false, variables));
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const words[],
			  char *const variables[])
{
	return NEXT(posix_spawnp)(pid, name, actions, attributes, words,
				  PREPARE(name, true, variables));
}
