// Left to itself, callgrind counts twice what came before a fork, and not at all what came before
// an exec. So it is told to write out and reset its counts before each, and also at intervals, for
// the partial file. callgrind_engine_folder.h takes care of the files.
#include "collect/count/callgrind_engine.h"

#include <limits.h>

#include "analysis/profile/missing_names.h"
#include "base/clock.h"
#include "base/text.h"
#include "collect/common/run_facts.h"
#include "collect/count/callgrind_engine_copies.h"
#include "collect/count/callgrind_engine_folder.h"

// Saving takes at most one part in this many of the time.
enum { SAVING_SHARE = 10 };

static const char *const fixed_words[] = {
	"valgrind",
	"--command-line-only=yes",
	"--tool=callgrind",
	"--quiet",
	"--vgdb=no",
	"--trace-children=yes",
	"--dump-instr=yes",
	"--dump-every-bb=10000000",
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
			"valgrind could not read the debug information of %.*s; %s",
			name ? (int)strcspn(name + 1, "\"\n") : INT_MAX, name ? name + 1 : "a file",
			name && is_system_file(name + 1) ? "use a newer valgrind"
							 : "build it with -gdwarf-4");
	else if (strstr(text, "unhandled instruction"))
		reason = string_copy(
			"valgrind stopped the program at an instruction that it does not "
			"know, such as one of AVX-512; build for an older CPU");
	if (reason)
		describe_gap(rec, "%s", reason);
}

// One run, as it is followed.
struct following {
	const struct callgrind_reader *reader;
	struct recording *rec;
	struct callgrind_folder *folder;
	size_t part_count;
	struct error *err; // the first of the reader's
};

static void read_part(struct following *following, const char *path)
{
	const struct callgrind_reader *reader = following->reader;
	if (!following->err)
		following->err = reader->add_part(reader->context, path);
	following->part_count++;
}

// False if there were none.
static bool read_early_parts(struct following *following)
{
	size_t before = following->part_count;
	for (char *path; (path = callgrind_folder_next_part(following->folder)); free(path)) {
		read_part(following, path);
		unlink(path);
	}
	return following->part_count > before;
}

static void read_last_parts(struct following *following)
{
	AUTO_ARRAY struct pid_list pids = { 0 };
	const char *folder = following->folder->path;
	callgrind_folder_list_processes(folder, &pids);
	bool lacks_last_part = false;
	array_for_each (pid, &pids) {
		AUTO_FREE char *log = string_format("%s/" LOG_PREFIX "%d", folder, *pid);
		AUTO_FREE char *counts = string_format("%s/" COUNTS_PREFIX "%d", folder, *pid);
		read_log(log, following->rec);
		if (callgrind_folder_has_last_part(folder, *pid))
			read_part(following, counts);
		else
			lacks_last_part = true;
	}
	if (lacks_last_part && !recording_number(following->rec, FACT_INCOMPLETE))
		describe_gap(following->rec,
			     "a process was killed, or ran on after the command had ended");
}

static void read_while_it_runs(struct following *following, struct child *child)
{
	bool has_news = true;
	for (uint64_t due_ns = 0; !child_wait_for(child, FLUSH_INTERVAL_NS / 2);) {
		has_news |= read_early_parts(following);
		uint64_t start_ns = clock_now_ns();
		if (!has_news || following->err || start_ns < due_ns)
			continue;
		following->reader->save_progress(following->reader->context);
		has_news = false;
		due_ns = start_ns + SAVING_SHARE * (clock_now_ns() - start_ns);
	}
}

static struct error *follow(const struct launch *launch, struct following *following, int *status)
{
	AUTO(child_drop) struct child *child = NULL;
	struct error *err =
		child_prepare(launch, &child) ?: callgrind_folder_watch(following->folder);
	uint64_t start_ns = clock_now_ns();
	err = err ?: child_start(child);
	if (err)
		return err;
	read_while_it_runs(following, child);
	if (!callgrind_folder_stop_watching(following->folder))
		describe_gap(following->rec,
			     "callgrind overwrote its counts from before an exec; run it again");
	*status = child->status;
	recording_set_number(following->rec, FACT_WALL_NS, child->end_ns - start_ns);
	describe_exit(following->rec, child);
	read_early_parts(following);
	read_last_parts(following);
	return take(&following->err);
}

static struct error *run_valgrind(const struct launch *launch, const char *region,
				  const struct copies *copies, struct following *following,
				  int *status)
{
	AUTO(string_list_release) struct string_list command = { 0 };
	make_command(launch, region, following->folder->path, copies, &command);
	AUTO_ARRAY ARRAY(char *) variables = { 0 };
	for (char *const *variable = launch->variables; variable && *variable; variable++)
		array_push(&variables, *variable);
	array_push(&variables, copies->library_path);
	array_push(&variables, NULL);
	return follow(&(struct launch){ command.items, variables.items, launch->folder }, following,
		      status);
}

static struct error *explain_no_counts(const char *name, const struct recording *rec, int *status)
{
	if (*status == STATUS_NOT_FOUND || *status == STATUS_CANNOT_EXECUTE)
		return error_advise(error_new("valgrind cannot run %s", name),
				    "check the spelling, and that it is built and executable");
	*status = STATUS_OWN_FAILURE;
	return error_advise(error_new("valgrind wrote no counts for %s", name), "%s",
			    recording_fact(rec, FACT_NOTE) ?: "check that valgrind works on it");
}

struct error *callgrind_run(const struct launch *launch, const char *region,
			    const struct callgrind_reader *reader, struct recording *rec,
			    struct callgrind_run *out)
{
	out->status = STATUS_OWN_FAILURE;
	AUTO_FREE char *valgrind = find_program("valgrind");
	if (!valgrind)
		return error_advise(
			error_new("the callgrind engine needs valgrind, which is not on the PATH"),
			"install valgrind");
	AUTO(callgrind_folder_drop) struct callgrind_folder *folder = NULL;
	struct error *err = callgrind_folder_new(&folder);
	if (err)
		return err;
	out->mirror = string_copy(folder->mirror);
	struct following following = { reader, rec, folder };
	AUTO(copies_release) struct copies copies = { 0 };
	err = copies_make(launch, out->mirror, &copies)
		      ?: run_valgrind(launch, region, &copies, &following, &out->status);
	if (!callgrind_folder_remove(folder))
		recording_add_note(
			rec,
			"The program ran from a copy. Some of what it wrote beside itself could not be moved to the original's folder, and is in %s.",
			out->mirror);
	if (!err && !following.part_count)
		return explain_no_counts(launch->command[0], rec, &out->status);
	return err;
}

void callgrind_run_release(struct callgrind_run *run)
{
	free(run->mirror);
}
