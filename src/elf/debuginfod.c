#include "elf/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/thread.h"

#define DEFAULT_LIMIT_NS (30 * NS_PER_SECOND)
#define PROGRESS_INTERVAL_NS (200 * NS_PER_MS)
// libdebuginfod calls show_progress() about once a second, if at all.
enum { GRACE_SECONDS = 3 };

struct client;
typedef int progress_function(struct client *client, long done, long size);
typedef int find_function(struct client *client, const char *id, int id_size, char **path);

// libdebuginfod is loaded on first use, since libcurl behind it is slow to start.
static struct {
	pthread_mutex_t lock;
	bool loaded;
	struct client *client;
	find_function *find[2];
	uint64_t left_ns, started_ns, shown_ns;
	// The current request and its answer.
	enum debuginfod_file wanted;
	char *build_id, *path;
	int result;
	bool is_stuck; // it is still under way, and the client with it
	char *trouble;
} state = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int show_progress(struct client *client, long done, long size)
{
	(void)client;
	uint64_t now_ns = clock_now_ns();
	if (now_ns - state.started_ns >= state.left_ns)
		return 1;
	if (now_ns - state.shown_ns >= PROGRESS_INTERVAL_NS && isatty(STDERR_FILENO)) {
		state.shown_ns = now_ns;
		fprintf(stderr, "\r\033[Ksear: debuginfod: %.12s, %.1f", state.build_id,
			(double)done / 1e6);
		if (size > 0)
			fprintf(stderr, " of %.1f", (double)size / 1e6);
		fputs(" MB", stderr);
	}
	return 0;
}

static void load(void)
{
	state.loaded = true;
	const char *limit = environment_value("SEAR_DEBUGINFOD_TIME");
	state.left_ns = DEFAULT_LIMIT_NS;
	if (limit && !parse_duration(limit, &state.left_ns)) {
		state.trouble = string_format(
			"debuginfod was not asked: SEAR_DEBUGINFOD_TIME is '%s', not a time such as 2min.",
			limit);
		return;
	}
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
	if (library) {
		struct client *(*begin)(void) = dlsym(library, "debuginfod_begin");
		void (*set_progress)(struct client *, progress_function *) =
			dlsym(library, "debuginfod_set_progressfn");
		state.find[DEBUGINFOD_DEBUG_FILE] = dlsym(library, "debuginfod_find_debuginfo");
		state.find[DEBUGINFOD_EXECUTABLE] = dlsym(library, "debuginfod_find_executable");
		if (begin && set_progress && state.find[0] && state.find[1] &&
		    (state.client = begin()))
			set_progress(state.client, show_progress);
	}
	if (!state.client)
		state.trouble = string_copy(
			"DEBUGINFOD_URLS is set, but libdebuginfod is not installed, so no file was fetched.");
}

static void *ask_servers(void *unused)
{
	state.result = state.find[state.wanted](state.client, state.build_id, 0, &state.path);
	return unused;
}

// Version 0.192 waits minutes for a silent server, and show_progress() does not stop it. So the
// request has a thread, which is left behind when the time is up. Returns false if it was.
static bool ask_in_time(void)
{
	pthread_t thread;
	int failure = thread_start(&thread, ask_servers, NULL);
	if (failure) {
		state.result = -failure;
		return true;
	}
	struct timespec deadline;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += (time_t)(state.left_ns / NS_PER_SECOND) + GRACE_SECONDS;
	return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

static char *fetch(enum debuginfod_file wanted, const char *build_id)
{
	free(state.build_id);
	state.build_id = string_copy(build_id);
	state.wanted = wanted;
	state.started_ns = state.shown_ns = clock_now_ns();
	state.is_stuck = !ask_in_time();
	if (state.shown_ns != state.started_ns)
		fputs("\r\033[K", stderr);
	int result = state.is_stuck ? -ETIME : state.result;
	if (!state.is_stuck)
		state.left_ns -= MIN(clock_now_ns() - state.started_ns, state.left_ns);
	if (result >= 0) {
		close(result);
		return take(&state.path);
	}
	if (!state.trouble && (state.is_stuck || !state.left_ns))
		state.trouble = string_copy(
			"debuginfod ran out of time, so names may be missing. Set SEAR_DEBUGINFOD_TIME to allow more.");
	else if (!state.trouble && result != -ENOENT)
		state.trouble = string_format(
			"debuginfod failed, so names may be missing: %s. Check DEBUGINFOD_URLS.",
			strerror(-result));
	return NULL;
}

char *debuginfod_fetch(enum debuginfod_file wanted, const char *build_id)
{
	if (!*build_id || !environment_value("DEBUGINFOD_URLS"))
		return NULL;
	pthread_mutex_lock(&state.lock);
	if (!state.loaded)
		load();
	char *path = state.client && !state.is_stuck ? fetch(wanted, build_id) : NULL;
	pthread_mutex_unlock(&state.lock);
	return path;
}

const char *debuginfod_trouble(void)
{
	return state.trouble;
}
