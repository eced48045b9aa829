#include "process/attachment.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>

#include "base/buffer.h"

enum { MAX_ATTEMPTS = 8 };

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };
static sighandler_t earlier_handlers[COUNT_OF(ending_signals)];
static volatile sig_atomic_t asked_to_end;

// A process whose first thread has ended looks dead while the others run on.
static bool is_alive(pid_t pid, uint64_t *start_time)
{
	struct thread_stat stat;
	if (!thread_stat_read(pid, &stat))
		return false;
	*start_time = stat.start_since_boot_ns;
	AUTO_ARRAY struct pid_list threads = { 0 };
	if (stat.state == 'Z')
		list_threads(pid, &threads);
	return !strchr("ZX", stat.state) || threads.count > 1;
}

static struct error *add_process(struct attachment *attachment, const char *word)
{
	char *end;
	long number = strtol(word, &end, 10);
	if (number <= 0 || number > INT_MAX || *end)
		return error_advise(
			error_new("'%s' is no process id", word),
			"give numbers with commas between; for a name, write -p $(pgrep -d, NAME)");
	struct process_status status;
	uint64_t start_time;
	if (!process_status_read((pid_t)number, &status) || !is_alive(status.pid, &start_time))
		return error_advise(error_new("there is no running process %ld", number),
				    "check its id with ps");
	array_for_each (known, &attachment->pids)
		if (*known == status.pid)
			return NULL;
	array_push(&attachment->pids, status.pid);
	array_push(&attachment->start_times, start_time);
	return NULL;
}

static void read_command(pid_t pid, struct string_list *out)
{
	AUTO_FREE char *path = string_format("/proc/%d/cmdline", pid);
	AUTO_BUFFER struct buffer words = { 0 };
	buffer_read_file(&words, path);
	const char *text = buffer_text(&words);
	for (const char *word = text; word < text + words.count; word += strlen(word) + 1)
		array_push(out, string_copy(word));
}

struct error *attachment_open(const char *list, struct attachment *out)
{
	AUTO_FREE char *copy = string_copy(list ?: "");
	for (char *rest, *word = strtok_r(copy, ", \t\r\n", &rest); word;
	     word = strtok_r(NULL, ", \t\r\n", &rest)) {
		struct error *err = add_process(out, word);
		if (err)
			return err;
	}
	if (list && !out->pids.count)
		return add_process(out, list);
	if (list)
		read_command(out->pids.items[0], &out->command);
	array_push(&out->command, NULL);
	return NULL;
}

void attachment_release(struct attachment *attachment)
{
	free(attachment->pids.items);
	free(attachment->start_times.items);
	string_list_release(&attachment->command);
}

static void note_request(int number)
{
	(void)number;
	asked_to_end = true;
}

void attachment_catch_signals(void)
{
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
		earlier_handlers[i] = signal(ending_signals[i], note_request);
		// Under nohup, SIGHUP must stay ignored.
		if (ending_signals[i] == SIGHUP && earlier_handlers[i] == SIG_IGN)
			signal(SIGHUP, SIG_IGN);
	}
}

void attachment_restore_signals(void)
{
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
		signal(ending_signals[i], earlier_handlers[i]);
}

bool attachment_is_over(const struct attachment *attachment)
{
	bool runs = !attachment->pids.count;
	for (size_t i = 0; i < attachment->pids.count && !runs; i++) {
		uint64_t start_time;
		runs = is_alive(attachment->pids.items[i], &start_time) &&
		       start_time == attachment->start_times.items[i];
	}
	return asked_to_end || !runs;
}

static void list_all_threads(const struct attachment *attachment, struct pid_list *out)
{
	out->count = 0;
	array_for_each (pid, &attachment->pids)
		list_threads(*pid, out);
}

static bool has_new_threads(const struct attachment *attachment, const struct pid_list *known)
{
	AUTO_ARRAY struct pid_list now = { 0 };
	list_all_threads(attachment, &now);
	array_for_each (tid, &now)
		if (!pid_list_has(known, *tid))
			return true;
	return false;
}

static struct error *explain_refusal(pid_t tid, int os_code)
{
	struct process_status status = { .pid = tid, .owner = getuid() };
	process_status_read(tid, &status);
	struct error *err = error_os(os_code, "cannot attach to process %d", status.pid);
	if (os_code == EMFILE || os_code == ENFILE)
		return error_advise(
			err, "each of its threads takes some open files; allow more (ulimit -n)");
	if (status.owner != getuid())
		return error_advise(err, "it belongs to user %u; run sear as that user, or as root",
				    status.owner);
	return error_advise(err,
			    "it may be set-uid or have forbidden inspection; run sear as root");
}

struct error *attachment_cover(const struct attachment *attachment, struct thread_opener opener,
			       bool *may_lack_some)
{
	AUTO_ARRAY struct pid_list threads = { 0 };
	size_t covered = 0;
	*may_lack_some = true;
	for (size_t attempt = 0; *may_lack_some && attempt < MAX_ATTEMPTS; attempt++) {
		opener.close_all(opener.context);
		list_all_threads(attachment, &threads);
		covered = 0;
		array_for_each (tid, &threads) {
			int os_code = opener.open(opener.context, *tid);
			if (os_code && os_code != ESRCH)
				return explain_refusal(*tid, os_code);
			covered += !os_code;
		}
		*may_lack_some = has_new_threads(attachment, &threads);
	}
	if (covered)
		return NULL;
	return error_advise(
		error_new("process %d ended while sear attached to it", attachment->pids.items[0]),
		"to catch a short program, let sear start it");
}
