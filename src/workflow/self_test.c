#include "workflow/self_test.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <xxhash.h>

#include "analysis/profile/report.h"
#include "arch/arch.h"
#include "base/cache.h"
#include "base/clock.h"
#include "base/output.h"
#include "base/text.h"
#include "elf/binary.h"
#include "process/child.h"
#include "process/installed.h"

#define OWN_FILE "/proc/self/exe"
#define KNOWN_FUNCTION "add_atomically"
#define PASSED "passed"
#define TOO_SLOW "it did not end in"

// The test takes a fraction of a second. A livelock reaches the limit, but so can a machine that is
// starved of CPU time, so that verdict does not last.
enum { LIMIT_SECONDS = 20, TOO_SLOW_LIFE_SECONDS = 3600 };

static bool is_settled;
static char *obstacle;

static void describe_cpus(struct buffer *out)
{
	static const char *const keys[] = { "CPU ",  "Features",  "isa",     "mmu",
					    "uarch", "mvendorid", "marchid", "mimpid" };
	AUTO_BUFFER struct buffer text = { 0 };
	buffer_read_file(&text, "/proc/cpuinfo");
	buffer_add_char(&text, '\0');
	for (char *rest = text.items, *line; (line = strsep(&rest, "\n"));)
		for (size_t i = 0; i < COUNT_OF(keys); i++)
			if (text_starts_with(line, keys[i]))
				buffer_format(out, "%s\n", line);
}

static char *verdict_path(const char *translator, const char *program)
{
	AUTO_BUFFER struct buffer key = { 0 };
	describe_cpus(&key);
	struct utsname system = { 0 };
	uname(&system);
	buffer_format(&key, "%s %s\n", system.release, system.version);
	const char *files[] = { OWN_FILE, translator, program };
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO(binary_drop) struct binary *binary = NULL;
		error_free(binary_open(files[i], &binary));
		// A linker need not give a build id, and a packager may reset the times.
		if (binary)
			buffer_format(&key, "%s %" PRIu64 "\n", binary->build_id,
				      timespec_to_ns(binary->opened_as.st_mtim));
	}
	AUTO_FREE char *name =
		string_format("self-test-%016" PRIx64, (uint64_t)XXH3_64bits(key.items, key.count));
	return cache_path_of(name);
}

// What a second sear writes while it counts the program, each to a pipe.
enum { PRINTED, MESSAGES, RECORDING, OUTPUTS };

__attribute__((noreturn)) static void count_in_child(const char *program, int pipes[OUTPUTS][2])
{
	// A group of its own can be ended as a whole, and the limit ends a livelock if we die
	// first.
	setpgid(0, 0);
	setrlimit(RLIMIT_CPU, &(struct rlimit){ 4 * LIMIT_SECONDS, 4 * LIMIT_SECONDS });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	char output[32];
	snprintf(output, sizeof(output), "/proc/self/fd/%d", dup(pipes[RECORDING][1]));
	dup2(pipes[PRINTED][1], STDOUT_FILENO);
	dup2(pipes[MESSAGES][1], STDERR_FILENO);
	unsetenv("DEBUGINFOD_URLS");
	execl(OWN_FILE, "sear", "count", "--engine", "translator", "-o", output, "--", program,
	      NULL);
	_exit(STATUS_CANNOT_EXECUTE);
}

// Returns whether all of the pipes ended in time.
static bool read_outputs(int pipes[OUTPUTS][2], struct buffer outputs[OUTPUTS])
{
	struct pollfd fds[OUTPUTS];
	for (int i = 0; i < OUTPUTS; i++)
		fds[i] = (struct pollfd){ .fd = pipes[i][0], .events = POLLIN };
	// Counting the waits, and not the time, leaves out a while in which sear was suspended.
	for (int open = OUTPUTS, waits = 0; open;) {
		int ready = poll(fds, OUTPUTS, 1000);
		if (ready == 0 && ++waits == LIMIT_SECONDS)
			return false;
		for (int i = 0; ready > 0 && i < OUTPUTS; i++) {
			char bytes[4096];
			if (!fds[i].revents)
				continue;
			ssize_t size = read(fds[i].fd, bytes, sizeof(bytes));
			if (size > 0)
				buffer_add(&outputs[i], bytes, size);
			else
				fds[i].fd = -1, open--;
		}
	}
	return true;
}

static struct error *count_apart(const char *program, struct buffer outputs[OUTPUTS], bool *ended)
{
	int pipes[OUTPUTS][2];
	int made = 0;
	while (made < OUTPUTS && pipe2(pipes[made], O_CLOEXEC) == 0)
		made++;
	pid_t pid = made == OUTPUTS ? fork() : -1;
	if (pid == 0)
		count_in_child(program, pipes);
	struct error *err = pid < 0 ? error_os(errno, "starting a process") : NULL;
	for (int i = 0; i < made; i++)
		close(pipes[i][1]);
	if (!err) {
		*ended = read_outputs(pipes, outputs);
		if (!*ended)
			kill(-pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	for (int i = 0; i < made; i++)
		close(pipes[i][0]);
	return err;
}

static char *first_line(struct buffer *messages)
{
	const char *text = buffer_text(messages);
	text += text_starts_with(text, "sear: ") ? strlen("sear: ") : 0;
	return string_copy_n(text, strcspn(text, "\n"));
}

static struct error *known_cost(const struct recording_file *file, uint64_t *out)
{
	AUTO(profile_drop) struct profile *profile = NULL;
	AUTO(report_drop) struct report *report = NULL;
	struct error *err =
		profile_load(file, &(struct filter){ 0 }, &profile)
			?: report_make(profile, &(struct report_query){ .match = KNOWN_FUNCTION },
				       &report);
	*out = !err && report->rows.count ? report->rows.items[0].cost.self : 0;
	return err;
}

// An error means that the test did not get to run, which tells nothing about this machine.
static struct error *judge(struct buffer outputs[OUTPUTS], struct buffer *verdict)
{
	static const char name[] = "the count";
	AUTO_FREE char *message = first_line(&outputs[MESSAGES]);
	AUTO(output_drop) struct output *scratch = NULL;
	AUTO(recording_file_drop) struct recording_file *file = NULL;
	struct error *err = output_to_memory(name, &scratch);
	if (err)
		return err;
	buffer_add(&scratch->pending, outputs[RECORDING].items, outputs[RECORDING].count);
	AUTO(error_drop)
	struct error *unread =
		output_flush(scratch) ?: recording_file_open_fd(scratch->fd, name, &file);
	if (unread || !(recording_fact(file->rec, FACT_EXIT_STATUS) ||
			recording_fact(file->rec, FACT_EXIT_SIGNAL)))
		return error_new("%s", *message ? message : "sear could not start itself");
	uint64_t counted = 0, expected = strtoull(buffer_text(&outputs[PRINTED]), NULL, 10);
	AUTO(error_drop) struct error *damage = known_cost(file, &counted);
	uint64_t signal = recording_number(file->rec, FACT_EXIT_SIGNAL);
	size_t position = 0;
	if (recording_number(file->rec, FACT_INCOMPLETE))
		buffer_format(verdict, "%s",
			      recording_next_fact(file->rec, FACT_NOTE, &position)
				      ?: "the count was incomplete");
	else if (signal)
		buffer_format(verdict, "the program died of signal %" PRIu64, signal);
	else if (recording_number(file->rec, FACT_EXIT_STATUS) || !expected || damage)
		buffer_format(verdict, "%s", damage ? damage->message : message);
	else if (counted != expected)
		buffer_format(verdict, "it counted %" PRIu64 " instructions of %" PRIu64, counted,
			      expected);
	else
		buffer_format(verdict, PASSED);
	return NULL;
}

static struct error *run_test(const char *program, struct buffer *verdict)
{
	struct buffer outputs[OUTPUTS] = { 0 };
	bool ended = false;
	struct error *err = count_apart(program, outputs, &ended);
	if (!err && ended)
		err = judge(outputs, verdict);
	else if (!err)
		buffer_format(verdict, TOO_SLOW " %d seconds", LIMIT_SECONDS);
	for (int i = 0; i < OUTPUTS; i++)
		free(outputs[i].items);
	return err;
}

static bool recall(const char *path, struct buffer *verdict)
{
	struct stat file;
	buffer_read_file(verdict, path);
	if (!verdict->count || stat(path, &file) != 0)
		return false;
	return !text_starts_with(buffer_text(verdict), TOO_SLOW) ||
	       labs(time(NULL) - file.st_mtime) < TOO_SLOW_LIFE_SECONDS;
}

static struct error *find_verdict(bool may_recall, struct buffer *verdict)
{
	AUTO_FREE char *translator = NULL;
	AUTO_FREE char *program = NULL;
	struct error *err = installed_file_find("sear-translator", &translator)
				    ?: installed_file_find("sear-self-test", &program);
	if (err)
		return err;
	AUTO_FREE char *path = verdict_path(translator, program);
	if (path && may_recall && recall(path, verdict))
		return NULL;
	verdict->count = 0;
	err = run_test(program, verdict);
	if (!err && path)
		cache_store(path, verdict->items, verdict->count);
	return err;
}

static const char *settle(bool may_recall)
{
	if (arch_host() == &arch_x86_64)
		return NULL;
	AUTO_BUFFER struct buffer verdict = { 0 };
	AUTO(error_drop) struct error *err = find_verdict(may_recall, &verdict);
	free(take(&obstacle));
	if (err)
		obstacle = string_format("the translator's self-test could not run (%s)",
					 err->message);
	else if (!text_equal(buffer_text(&verdict), PASSED))
		obstacle = string_format("the translator failed its self-test on this machine (%s)",
					 buffer_text(&verdict));
	is_settled = true;
	return obstacle;
}

const char *translator_obstacle(void)
{
	return is_settled ? obstacle : settle(true);
}

const char *translator_test_again(void)
{
	return settle(false);
}
