#include "workflow/lake.h"

#include <errno.h>

#include "base/text.h"
#include "process/helper.h"
#include "workflow/lakefile.h"

struct error *lake_find_workspace(const char *start, char **out)
{
	AUTO_FREE char *folder = realpath(start, NULL);
	if (!folder)
		return error_os(errno, "cannot open %s", start);
	for (char *end = strchr(folder, '\0'); end; end = strrchr(folder, '/')) {
		*end = '\0';
		if (lakefile_exists(folder)) {
			*out = string_copy(*folder ? folder : "/");
			return NULL;
		}
	}
	return error_advise(
		error_new("there is no lakefile.toml or lakefile.lean here or in a folder above"),
		"go to a Lake project, or profile any command with: sear record --open -- COMMAND");
}

char *lake_advise_targets(const char *workspace)
{
	AUTO(string_list_release) struct string_list names = { 0 };
	lakefile_targets(workspace, "lean_exe", &names);
	struct buffer advice = { 0 };
	array_for_each (name, &names)
		buffer_format(&advice, "%s%s",
			      advice.count ? ", " : "name a .lean file or an executable: ", *name);
	if (!advice.count)
		buffer_add_text(&advice,
				"this package has no lean_exe; add one, or name a .lean file");
	return buffer_take_text(&advice);
}

struct lake_run {
	struct buffer output, errors;
	int status;
};

static void lake_run_release(struct lake_run *run)
{
	free(run->output.items);
	free(run->errors.items);
}

// Lake runs in the workspace, where elan finds the toolchain's name.
static struct error *run_lake(const char *workspace, const char *verb, const char *operand,
			      struct lake_run *run)
{
	struct launch launch = { (char *const[]){ "lake", (char *)verb, (char *)operand, NULL },
				 NULL, workspace };
	return helper_run(&launch, &run->output, &run->errors, &run->status);
}

static struct error *lake_failure(const char *what, const struct lake_run *run)
{
	return error_advise(error_new("%s: lake exited with status %d", what, run->status),
			    "correct what it reports above; nothing was recorded");
}

// `lake env COMMAND` would stay as the program's parent, and be profiled with it.
static struct error *add_environment(const char *workspace, struct target *target)
{
	AUTO(lake_run_release) struct lake_run run = { 0 };
	struct error *err = run_lake(workspace, "env", NULL, &run);
	if (err || run.status)
		return err ? err : lake_failure("cannot get Lake's environment", &run);
	// A variable that Lake would unset is listed as empty.
	for (char *rest = buffer_text(&run.output), *line; (line = strsep(&rest, "\n"));) {
		char *equals = strchr(line, '=');
		if (equals)
			array_push(&target->variables,
				   string_copy_n(line, equals[1] ? strlen(line)
								 : (size_t)(equals - line)));
	}
	return NULL;
}

static bool is_library(const char *workspace, const char *name)
{
	AUTO(string_list_release) struct string_list libraries = { 0 };
	lakefile_targets(workspace, "lean_lib", &libraries);
	return string_list_has(&libraries, name);
}

static struct error *explain_failed_query(const char *workspace, const char *name,
					  struct lake_run *run)
{
	const char *errors = buffer_text(&run->errors);
	if (strstr(errors, "unknown command 'query'"))
		return error_advise(
			error_new("this toolchain's Lake is too old to have 'lake query'"),
			"update Lean, or run lake build and then: sear record -- .lake/build/bin/%s",
			name);
	bool has_no_executable =
		!run->status || strstr(errors, "facet 'exe'") || strstr(errors, "facet `exe`");
	bool is_unknown = strstr(errors, "error: unknown target") ||
			  strstr(errors, "error: unknown package") ||
			  strstr(errors, "error: target not found") ||
			  strstr(errors, "has no target");
	if (!has_no_executable && !is_unknown)
		return lake_failure("the build failed", run);
	AUTO_FREE char *advice = lake_advise_targets(workspace);
	struct error *err = is_unknown ? error_new("the workspace has no target '%s'", name)
			    : is_library(workspace, name)
				    ? error_new("'%s' is a library, which cannot be run", name)
				    : error_new("'%s' is not an executable", name);
	return error_advise(err, "%s", advice);
}

struct error *lake_build_executable(const char *workspace, const char *name, struct target *out)
{
	// Without the :exe facet, a library would be built in full, only to give no path.
	AUTO_FREE char *query =
		string_format("%s%s", name, text_ends_with(name, ":exe") ? "" : ":exe");
	AUTO(lake_run_release) struct lake_run run = { 0 };
	struct error *err = run_lake(workspace, "query", query, &run);
	if (err)
		return err;
	while (run.output.count && run.output.items[run.output.count - 1] == '\n')
		run.output.count--;
	if (run.status || !run.output.count)
		return explain_failed_query(workspace, name, &run);
	const char *path = buffer_text(&run.output);
	array_push(&out->command,
		   path[0] == '/' ? string_copy(path) : string_format("%s/%s", workspace, path));
	return add_environment(workspace, out);
}

static const char *variable(const struct target *target, const char *name_and_equals)
{
	array_for_each (entry, &target->variables)
		if (text_starts_with(*entry, name_and_equals))
			return *entry + strlen(name_and_equals);
	return NULL;
}

struct error *lake_build_imports(const char *workspace, const char *file, struct target *out)
{
	AUTO_FREE char *path = realpath(file, NULL);
	if (!path)
		return error_os(errno, "cannot open %s", file);
	AUTO(lake_run_release) struct lake_run run = { 0 };
	struct error *err = run_lake(workspace, "setup-file", path, &run);
	if (err || run.status)
		return err ? err : lake_failure("the build of the file's imports failed", &run);
	err = add_environment(workspace, out);
	if (err)
		return err;
	WORDS_ADD(&out->command, variable(out, "LEAN=") ?: "lean", file);

	// The setup holds the package's options and plugins. Older toolchains cannot read one.
	if (!strstr(buffer_text(&run.output), "\"importArts\""))
		return NULL;
	err = output_to_memory("the setup of the Lean file", &out->kept_file);
	if (err)
		return err;
	buffer_add(&out->kept_file->pending, run.output.items, run.output.count);
	array_push(&out->command,
		   string_format("--setup=/proc/%d/fd/%d", getpid(), out->kept_file->fd));
	return output_flush(out->kept_file);
}
