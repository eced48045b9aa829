// Hands the runtime on to each program that this one starts, if sear finds that it can enter that
// program and hide itself there. This also runs after vfork, so it takes no memory but the stack's.
#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "channel.h"
#include "common/execl.h"
#include "real.h"

enum {
	MAX_VARIABLES = 2048,
	MAX_SHELL_COMMAND = 4096,
};

struct additions {
	char preload[2 * SAMPLER_PATH_SIZE];
	char memory[sizeof(SAMPLER_VARIABLE "=") + sizeof(control->memory_path)];
};

static bool is_accessible(const char *path, int mode)
{
	return system_call(SYS_faccessat, AT_FDCWD, path, mode) == 0;
}

// The loader prints an error if it cannot load the runtime, as after a chroot or a change of user.
static bool runtime_is_in_reach(void)
{
	return system_call(SYS_getuid) == system_call(SYS_geteuid) &&
	       system_call(SYS_getgid) == system_call(SYS_getegid) &&
	       is_accessible(control->runtime_path, R_OK) &&
	       is_accessible(control->memory_path, R_OK | W_OK);
}

// The loader takes the last.
static const char *value_in(char *const *variables, const char *name)
{
	const char *value = NULL;
	for (; variables && *variables; variables++)
		value = value_of(*variables, name) ?: value;
	return value;
}

static size_t count_of(char *const *variables)
{
	size_t count = 0;
	while (variables && variables[count])
		count++;
	return count;
}

static char *add_library(char *end, const char *library)
{
	return *library ? stpcpy(stpcpy(end, library), ":") : end;
}

// False if the program is to be left alone.
static bool prepare(const char *path, char *const *variables, struct additions *out)
{
	// With the first of these variables, the program is another sear's to sample.
	if (!channel_is_open() || value_in(variables, SAMPLER_VARIABLE) ||
	    value_in(variables, SAMPLER_LISTING_VARIABLE) || !is_accessible(path, X_OK) ||
	    !runtime_is_in_reach())
		return false;
	const char *theirs = value_in(variables, "LD_PRELOAD") ?: "";
	struct sampler_request *request =
		strlen(theirs) < SAMPLER_PATH_SIZE / 2 && count_of(variables) < MAX_VARIABLES
			? request_claim(SAMPLER_LAUNCH)
			: NULL;
	if (!request)
		return false;
	request->launch.path = (uintptr_t)path;
	if (!request_ask(request))
		return false;
	bool can_enter = request->launch.can_enter;
	if (can_enter) {
		char *end = add_library(stpcpy(out->preload, "LD_PRELOAD="), theirs);
		stpcpy(add_library(end, request->launch.first_library), control->runtime_path);
		stpcpy(stpcpy(out->memory, SAMPLER_VARIABLE "="), control->memory_path);
	}
	request_free(request);
	return can_enter;
}

// The same for a command that the C library will look for along PATH.
static bool prepare_found(const char *name, char *const *variables, struct additions *out)
{
	if (strchr(name, '/'))
		return prepare(name, variables, out);
	char path[SAMPLER_PATH_SIZE];
	for (const char *folder = getenv("PATH") ?: "/bin:/usr/bin"; channel_is_open(); folder++) {
		size_t length = strcspn(folder, ":");
		if (length + strlen("./") + strlen(name) >= sizeof(path))
			return false;
		stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : "./"), name);
		if (is_accessible(path, X_OK))
			return prepare(path, variables, out);
		folder += length;
		if (!*folder)
			break;
	}
	return false;
}

static char **extend(char *const *variables, struct additions *additions, char **room)
{
	size_t count = count_of(variables);
	for (size_t i = 0; i < count; i++)
		room[i] = variables[i];
	room[count] = additions->preload;
	room[count + 1] = additions->memory;
	room[count + 2] = NULL;
	return room;
}

// The environment for the new program. It lasts until the calling function returns.
#define WITH_RUNTIME(prepare, program, variables)                              \
	(prepare(program, variables, &additions)                               \
		 ? (room = alloca((count_of(variables) + 3) * sizeof(char *)), \
		    extend(variables, &additions, room))                       \
		 : (variables))

EXPORTED int execve(const char *path, char *const words[], char *const variables[])
{
	struct additions additions;
	char **room;
	return real()->execve(path, words, WITH_RUNTIME(prepare, path, variables));
}

EXPORTED int execvpe(const char *name, char *const words[], char *const variables[])
{
	struct additions additions;
	char **room;
	return real()->execvpe(name, words, WITH_RUNTIME(prepare_found, name, variables));
}

EXPORTED int fexecve(int fd, char *const words[], char *const variables[])
{
	struct additions additions;
	char **room;
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return real()->fexecve(fd, words, WITH_RUNTIME(prepare, path, variables));
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
			 const posix_spawnattr_t *attributes, char *const words[],
			 char *const variables[])
{
	struct additions additions;
	char **room;
	return real()->posix_spawn(pid, path, actions, attributes, words,
				   WITH_RUNTIME(prepare, path, variables));
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
			  const posix_spawnattr_t *attributes, char *const words[],
			  char *const variables[])
{
	struct additions additions;
	char **room;
	return real()->posix_spawnp(pid, name, actions, attributes, words,
				    WITH_RUNTIME(prepare_found, name, variables));
}

EXPORTED int execv(const char *path, char *const words[])
{
	return execve(path, words, environ);
}

EXPORTED int execvp(const char *name, char *const words[])
{
	return execvpe(name, words, environ);
}

static char *add_quoted(char *end, const char *text)
{
	*end++ = '\'';
	for (; *text; text++)
		end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
	return stpcpy(end, "' ");
}

static size_t quoted_size(const char *text)
{
	size_t size = strlen("'' ");
	for (; *text; text++)
		size += *text == '\'' ? strlen("'\\''") : 1;
	return size;
}

// system() and popen() start their shell with no function that we could stand in for. So that
// shell is told to become another one, which has the runtime. It would overwrite the program's own
// LD_PRELOAD, and then we stay out.
static const char *with_second_shell(const char *command, char *room)
{
	struct additions additions;
	if (!command || value_in(environ, "LD_PRELOAD") || !prepare("/bin/sh", environ, &additions))
		return command;
	const char *preload = value_of(additions.preload, "LD_PRELOAD");
	if (quoted_size(command) + quoted_size(preload) + sizeof(additions.memory) + 64 >
	    MAX_SHELL_COMMAND)
		return command;
	char *end = add_quoted(stpcpy(room, "LD_PRELOAD="), preload);
	end = stpcpy(stpcpy(end, additions.memory), " exec /bin/sh -c ");
	stpcpy(add_quoted(end, command), "sh");
	return room;
}

EXPORTED int system(const char *command)
{
	char room[MAX_SHELL_COMMAND];
	return real()->system(with_second_shell(command, room));
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	char room[MAX_SHELL_COMMAND];
	return real()->popen(with_second_shell(command, room), mode);
}
