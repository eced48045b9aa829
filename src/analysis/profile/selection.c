#include "analysis/profile/selection.h"

#include <strings.h>

#include "analysis/profile/declarations.h"
#include "analysis/profile/labels.h"
#include "base/text.h"
#include "recording/process_files.h"

enum { MAX_LISTED_NAMES = 12, KERNEL_NAME_LENGTH = 15 };

struct error *pattern_compile(const char *pattern, regex_t *out)
{
	int status = regcomp(out, pattern, REG_EXTENDED | REG_NOSUB);
	if (status == 0)
		return NULL;
	char reason[128];
	regerror(status, out, reason, sizeof(reason));
	return error_advise(error_new("'%s' is not a regular expression: %s", pattern, reason),
			    "put a backslash before ( [ * + ? and . to mean the character itself");
}

bool pattern_matches(const regex_t *pattern, const char *text)
{
	return regexec(pattern, text, 0, NULL, 0) == 0;
}

struct task {
	uint32_t id;
	text_id name;
};

static struct task task_of(const struct recording *rec, uint32_t row, bool as_process)
{
	const struct thread *thread = &rec->threads.items[row];
	const struct process *process = &rec->processes.items[thread->process];
	return as_process ? (struct task){ process->pid, process->name }
			  : (struct task){ thread->tid, thread->name };
}

static bool task_matches(const struct recording *rec, struct task task, const char *wanted)
{
	char *end;
	if (strtoull(wanted, &end, 10) == task.id && end != wanted && !*end)
		return true;
	// The kernel keeps only the start of a long name.
	const char *name = recording_text(rec, task.name);
	return strlen(name) == KERNEL_NAME_LENGTH
		       ? strncasecmp(name, wanted, KERNEL_NAME_LENGTH) == 0
		       : strcasecmp(name, wanted) == 0;
}

// Whether one of the process's files is this path, or ends in it.
static bool was_given(const struct recording *rec, uint32_t process, const char *wanted)
{
	size_t position = 0;
	for (const char *file; *wanted && (file = process_next_file(rec, process, &position));)
		if (text_equal(file, wanted) || (text_ends_with(file, wanted) &&
						 file[strlen(file) - strlen(wanted) - 1] == '/'))
			return true;
	return false;
}

static struct error *no_such_task(const struct recording *rec, const char *wanted, bool as_process)
{
	AUTO(map_release) struct map listed = { 0 };
	AUTO_BUFFER struct buffer names = { 0 };
	for (uint32_t row = 1; row < rec->threads.count && listed.count < MAX_LISTED_NAMES; row++) {
		struct task task = task_of(rec, row, as_process);
		if ((*map_slot(&listed, task.name))++ == 0)
			buffer_format(&names, "%s%s (%u)", names.count ? ", " : "",
				      recording_text(rec, task.name), task.id);
	}
	return error_advise(error_new("the recording has no %s '%s'",
				      as_process ? "process" : "thread", wanted),
			    "give a name or an id, such as: %s", buffer_text(&names));
}

static struct error *narrow_threads(const struct recording *rec, const char *list, bool as_process,
				    struct selection *selection)
{
	if (!list)
		return NULL;
	AUTO_FREE bool *kept = must_zalloc(rec->threads.count, sizeof(bool));
	AUTO_FREE char *copy = string_copy(list);
	for (char *rest = copy, *wanted; (wanted = strsep(&rest, ","));) {
		wanted += strspn(wanted, " ");
		bool found = false;
		for (uint32_t row = 1; row < rec->threads.count; row++) {
			if (task_matches(rec, task_of(rec, row, as_process), wanted) ||
			    (as_process &&
			     was_given(rec, rec->threads.items[row].process, wanted))) {
				kept[row] = !selection->threads || selection->threads[row];
				found = true;
			}
		}
		if (!found)
			return no_such_task(rec, wanted, as_process);
	}
	free(selection->threads);
	selection->threads = take(&kept);
	return NULL;
}

// A pattern for functions, such as "stack" or "red", must not select these labels by accident. So
// it has to spell one out.
static bool names_stack_end(const char *pattern, const regex_t *compiled, uint32_t end)
{
	bool is_inferred = end == STACK_INFERRED;
	return strstr(pattern, is_inferred ? "inferred" : "cut") && strstr(pattern, " stack") &&
	       pattern_matches(compiled, is_inferred ? "[inferred stack]" : "[cut stack]");
}

// Likewise for what Lean does outside declarations.
static void match_phases(const struct recording *rec, const char *pattern, const regex_t *compiled,
			 bool *stacks)
{
	bool is_named[PHASE_NONE + 1] = { 0 };
	for (size_t i = 0; i < PHASE_COUNT; i++) {
		const char *name = lean_phase_names[i];
		is_named[i] = memmem(pattern, strlen(pattern), name + 1, strlen(name) - 2) &&
			      pattern_matches(compiled, name);
	}
	AUTO_FREE uint8_t *phases = lean_phases_find(rec);
	for (size_t i = 0; phases && i < rec->stacks.count; i++)
		stacks[i] |= is_named[phases[i]];
}

// Pasted from a table, such a name would be a set of letters, which nearly every function has.
static bool is_bracketed_row(const char *pattern)
{
	for (size_t i = 0; i < PHASE_COUNT; i++)
		if (text_equal(pattern, lean_phase_names[i]))
			return true;
	return text_equal(pattern, "[inferred stack]") || text_equal(pattern, "[cut stack]");
}

static struct error *narrow_stacks(const struct recording *rec, const char *pattern,
				   bool keep_matches, struct selection *selection)
{
	if (!pattern)
		return NULL;
	AUTO_FREE char *escaped = is_bracketed_row(pattern) ? string_format("\\%s", pattern) : NULL;
	regex_t compiled;
	struct error *err = pattern_compile(escaped ?: pattern, &compiled);
	if (err)
		return err;
	AUTO_FREE bool *functions = must_zalloc(rec->functions.count, sizeof(bool));
	for (size_t i = 1; i < rec->functions.count; i++)
		functions[i] = pattern_matches(&compiled,
					       recording_text(rec, rec->functions.items[i].name));
	bool *stacks = must_zalloc(rec->stacks.count, sizeof(bool));
	for (uint32_t end = 0; end < STACK_END_COUNT; end++)
		stacks[end] = stack_end_has_label(end) && names_stack_end(pattern, &compiled, end);
	AUTO_FREE bool *frames = must_zalloc(rec->frames.count, sizeof(bool));
	for (size_t i = 1; i < rec->frames.count; i++)
		frames[i] = functions[rec->frames.items[i].function] ||
			    frames[rec->frames.items[i].inlined_into];
	const struct stack_node *nodes = rec->hiding.stacks ?: rec->stacks.items;
	const uint32_t *location_frames = rec->hiding.location_frames ?: rec->location_frames.items;
	for (size_t i = STACK_END_COUNT; i < rec->stacks.count; i++)
		stacks[i] = stacks[nodes[i].parent] || frames[location_frames[nodes[i].location]];
	match_phases(rec, pattern, &compiled, stacks);
	regfree(&compiled);
	for (size_t i = 0; i < rec->stacks.count; i++)
		stacks[i] =
			stacks[i] == keep_matches && (!selection->stacks || selection->stacks[i]);
	free(selection->stacks);
	selection->stacks = stacks;
	return NULL;
}

struct error *selection_make(const struct recording *rec, const struct filter *filter,
			     struct selection *out)
{
	*out = (struct selection){ filter->from_ns, filter->to_ns ? filter->to_ns : UINT64_MAX };
	struct error *err = narrow_threads(rec, filter->threads, false, out);
	if (!err)
		err = narrow_threads(rec, filter->processes, true, out);
	if (!err)
		err = narrow_stacks(rec, filter->focus, true, out);
	return err ? err : narrow_stacks(rec, filter->ignore, false, out);
}

void selection_release(struct selection *selection)
{
	free(selection->threads);
	free(selection->stacks);
}
