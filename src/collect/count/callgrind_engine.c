// Left to itself, callgrind counts twice what came before a fork, and not at all what came before
// an exec. So it is told to write out and reset its counts before each. Those files are numbered
// from 1 again after an exec, and we move each away before the next program can overwrite it.
#include "collect/count/callgrind_engine.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/text.h"
#include "collect/common/run_facts.h"
#include "collect/count/callgrind_engine_copies.h"

#define COUNTS_PREFIX "counts."
#define LOG_PREFIX "log."

enum { POLL_MS = 50 };

static const char *const fixed_words[] = {
	"valgrind",
	"--command-line-only=yes",
	"--tool=callgrind",
	"--quiet",
	"--vgdb=no",
	"--trace-children=yes",
	"--dump-instr=yes",
	"--dump-before=fork",
	"--dump-before=_Fork",
	"--dump-before=vfork",
	"--dump-before=clone",
	"--dump-before=execve",
	"--dump-before=execveat",
	"--dump-before=fexecve",
};

static void make_command(const struct launch *launch, const char *region, const char *folder,
			 const struct copies *copies, struct string_list *out)
{
	for (size_t i = 0; i < COUNT_OF(fixed_words); i++)
		array_push(out, string_copy(fixed_words[i]));
	AUTO_BUFFER struct buffer escaped = { 0 };
	for (const char *c = folder; *c; c++)
		buffer_repeat(&escaped, *c, *c == '%' ? 2 : 1);
	array_push(out, string_format("--log-file=%s/" LOG_PREFIX "%%p", buffer_text(&escaped)));
	array_push(out, string_format("--callgrind-out-file=%s/" COUNTS_PREFIX "%%p",
				      buffer_text(&escaped)));
	if (region) {
		array_push(out, string_format("--toggle-collect=%s", region));
		array_push(out, string_format("--toggle-collect=%s(*", region));
	} else {
		array_push(out, string_copy("--demangle=no"));
	}
	array_push(out, string_copy("--"));
	array_push(out, string_copy(copies->program ?: launch->command[0]));
	for (char *const *word = launch->command + 1; *word; word++)
		array_push(out, string_copy(*word));
	array_push(out, NULL);
}

// A process's last file is counts.PID, and the earlier ones are counts.PID.N.
static bool is_early_part(const char *name)
{
	return text_starts_with(name, COUNTS_PREFIX) && strchr(name + strlen(COUNTS_PREFIX), '.');
}

// False if a file was overwritten before we came to it.
static bool move_early_parts(int watch, struct callgrind_run *run)
{
	_Alignas(struct inotify_event) char
		bytes[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
	bool complete = true;
	for (ssize_t size; (size = read(watch, bytes, sizeof(bytes))) > 0;) {
		const struct inotify_event *event;
		for (char *at = bytes; at < bytes + size; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			complete &= !(event->mask & IN_Q_OVERFLOW);
			if (!(event->mask & IN_CLOSE_WRITE) || !is_early_part(event->name))
				continue;
			AUTO_FREE char *from = string_format("%s/%s", run->folder, event->name);
			AUTO_FREE char *to =
				string_format("%s/part.%zu", run->folder, run->files.count);
			if (rename(from, to) == 0)
				array_push(&run->files, take(&to));
			else
				complete = false;
		}
	}
	return complete;
}

static void read_log(const char *path, struct recording *rec)
{
	AUTO_BUFFER struct buffer log = { 0 };
	buffer_read_file(&log, path);
	const char *text = buffer_text(&log);
	const char *image = strstr(text, "for image:");
	const char *name = image ? strchr(image, '"') : NULL;
	AUTO_FREE char *reason = NULL;
	if (strstr(text, "debuginfo reader"))
		reason = string_format(
			"valgrind could not read the debug information of %.*s; build it with -gdwarf-4",
			name ? (int)strcspn(name + 1, "\"\n") : INT_MAX,
			name ? name + 1 : "a file");
	else if (strstr(text, "unhandled instruction"))
		reason = string_copy(
			"valgrind stopped the program at an instruction that it does not "
			"know, such as one of AVX-512; build for an older CPU");
	if (reason)
		describe_gap(rec, "%s", reason);
}

static void gather_last_parts(struct callgrind_run *run, struct recording *rec)
{
	struct dirent **entries = NULL;
	int count = scandir(run->folder, &entries, NULL, versionsort);
	bool lacks_last_part = false;
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		if (!text_starts_with(entry->d_name, LOG_PREFIX))
			continue;
		AUTO_FREE char *log = string_format("%s/%s", run->folder, entry->d_name);
		AUTO_FREE char *counts = string_format("%s/" COUNTS_PREFIX "%s", run->folder,
						       entry->d_name + strlen(LOG_PREFIX));
		read_log(log, rec);
		struct stat info;
		if (stat(counts, &info) == 0 && info.st_size)
			array_push(&run->files, take(&counts));
		else
			lacks_last_part = true;
	}
	free(entries);
	if (lacks_last_part && !recording_number(rec, "incomplete"))
		describe_gap(rec, "a process was killed, or ran on after the command had ended");
}

static struct error *follow(const struct launch *launch, struct recording *rec,
			    struct callgrind_run *run)
{
	AUTO(fd_close) int watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	// Openings are watched so that two closings of one name never fold into one event.
	if (watch < 0 || inotify_add_watch(watch, run->folder, IN_OPEN | IN_CLOSE_WRITE) < 0)
		return error_advise(error_os(errno, "cannot watch %s", run->folder),
				    "close some programs that watch files");
	AUTO(child_drop) struct child *child = NULL;
	uint64_t start_ns = clock_now_ns();
	struct error *err = child_prepare(launch, &child) ?: child_start(child);
	if (err)
		return err;
	bool complete = true;
	for (bool ended = false; !ended;) {
		poll((struct pollfd[]){ { watch, POLLIN }, { child->exit_fd, POLLIN } }, 2,
		     POLL_MS);
		ended = child_poll(child);
		complete &= move_early_parts(watch, run);
	}
	if (!complete)
		describe_gap(rec,
			     "callgrind overwrote its counts from before an exec; run it again");
	run->status = child->status;
	recording_set_number(rec, "wall_ns", clock_now_ns() - start_ns);
	describe_exit(rec, child);
	gather_last_parts(run, rec);
	return NULL;
}

static struct error *run_valgrind(const struct launch *launch, const char *region,
				  const struct copies *copies, struct recording *rec,
				  struct callgrind_run *run)
{
	AUTO(string_list_release) struct string_list command = { 0 };
	make_command(launch, region, run->folder, copies, &command);
	AUTO_ARRAY ARRAY(char *) variables = { 0 };
	for (char *const *variable = launch->variables; variable && *variable; variable++)
		array_push(&variables, *variable);
	array_push(&variables, copies->library_path);
	array_push(&variables, NULL);
	return follow(&(struct launch){ command.items, variables.items, launch->folder }, rec, run);
}

static struct error *explain_no_counts(const char *name, const struct recording *rec, int *status)
{
	if (*status == STATUS_NOT_FOUND || *status == STATUS_CANNOT_EXECUTE)
		return error_advise(error_new("valgrind cannot run %s", name),
				    "check the spelling, and that it is built and executable");
	*status = STATUS_OWN_FAILURE;
	return error_advise(error_new("valgrind wrote no counts for %s", name), "%s",
			    recording_fact(rec, "note") ?: "check that valgrind works on it");
}

struct error *callgrind_run(const struct launch *launch, const char *region, struct recording *rec,
			    struct callgrind_run *out)
{
	out->status = STATUS_OWN_FAILURE;
	AUTO_FREE char *valgrind = find_program("valgrind");
	if (!valgrind)
		return error_advise(
			error_new("the callgrind engine needs valgrind, which is not on the PATH"),
			"install valgrind");
	const char *temporary = environment_value("TMPDIR") ?: "/tmp";
	AUTO_FREE char *name = string_format("%s/sear-XXXXXX", temporary);
	if (!mkdtemp(name) || !(out->folder = realpath(name, NULL)))
		return error_advise(error_os(errno, "cannot make a folder in %s", temporary),
				    "set TMPDIR to one that you can write to");
	out->mirror = string_format("%s/root", out->folder);
	AUTO(copies_release) struct copies copies = { 0 };
	struct error *err = copies_make(launch, out->mirror, &copies)
				    ?: run_valgrind(launch, region, &copies, rec, out);
	if (!copies_remove(&copies, out->mirror))
		recording_add_note(
			rec, "The program ran from a copy. What it wrote beside itself is in %s.",
			out->mirror);
	if (!err && !out->files.count)
		return explain_no_counts(launch->command[0], rec, &out->status);
	return err;
}

void callgrind_run_release(struct callgrind_run *run)
{
	DIR *folder = run->folder ? opendir(run->folder) : NULL;
	if (folder) {
		for (struct dirent *entry; (entry = readdir(folder));)
			unlinkat(dirfd(folder), entry->d_name, 0);
		closedir(folder);
		rmdir(run->folder);
	}
	string_list_release(&run->files);
	free(run->folder);
	free(run->mirror);
}
