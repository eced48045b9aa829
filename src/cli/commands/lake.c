#include "workflow/lake.h"

#include <sys/stat.h>

#include "base/text.h"
#include "cli/shared/building.h"
#include "workflow/lakefile.h"

// A file belongs to the workspace around it, or failing that to the current one.
static struct error *find_workspace(const char *file, char **out)
{
	if (file)
		error_free(lake_find_workspace(file, out));
	return *out ? NULL : lake_find_workspace(".", out);
}

static bool is_program_file(const char *path)
{
	struct stat info;
	return stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

static struct error *refuse_program_file(const char *path)
{
	AUTO_FREE char *runnable = string_format("%s%s", strchr(path, '/') ? "" : "./", path);
	AUTO_BUFFER struct buffer word = { 0 };
	text_add_shell_word(&word, runnable);
	return error_advise(error_new("%s is a program that is built already, not a target", path),
			    "profile it with: sear record --open -- %s", buffer_text(&word));
}

// A bare name may be both a file here and a target.
static bool names_program_file(const char *name)
{
	if (!is_program_file(name))
		return false;
	AUTO_FREE char *workspace = NULL;
	AUTO(string_list_release) struct string_list targets = { 0 };
	error_free(lake_find_workspace(".", &workspace));
	if (workspace)
		lakefile_targets(workspace, "lean_exe", &targets);
	return !string_list_has(&targets, name);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	const char *name = arguments->operands[0];
	bool is_file = name && text_ends_with_any_case(name, ".lean");
	AUTO(built_run_release) struct built_run built = { 0 };
	AUTO_FREE char *workspace = NULL;
	struct error *err = read_allocating_run(arguments, &built);
	if (!err && name && !is_file && names_program_file(name))
		err = refuse_program_file(name);
	if (!err)
		err = need_tool(
			"lake",
			"install Lean, for example with elan, or add its bin folder to the PATH",
			status);
	if (!err)
		err = find_workspace(is_file ? name : NULL, &workspace);
	if (err)
		return err;
	if (!name) {
		AUTO_FREE char *advice = lake_advise_targets(workspace);
		return error_advise(error_new("there is no target to profile"), "%s", advice);
	}
	print_message("building %s%s in %s", is_file ? "the imports of " : "", name, workspace);
	AUTO(target_release) struct target target = { 0 };
	err = is_file ? lake_build_imports(workspace, name, &target)
		      : lake_build_executable(workspace, name, &target);
	return err ? err : run_target(&built, &target, arguments->operands + 1, status);
}

const struct command lake_command = {
	.name = "lake",
	.usage = "TARGET|FILE.lean [FLAGS] [-- ARGUMENT...]",
	.summary = "build and profile a Lean program, and show the result",
	.details = "It builds an executable of the Lake workspace, records it in Lake's\n"
		   "environment, and serves the profile to the Firefox Profiler. Given a file, it\n"
		   "profiles `lean` checking that file.\n"
		   "\n"
		   "Examples:\n"
		   "  sear lake mergesort -- 1000000\n"
		   "  sear lake MyLibrary/Slow.lean --no-serve\n"
		   "  sear lake mergesort --count --tag base -- 1000000\n"
		   "  sear lake mergesort --allocs -- 100000\n"
		   "\n"
		   "How to read Lean names:\n"
		   "  [arity↓]   a copy of the function without its unused parameters\n"
		   "  [boxed]    a wrapper for calls through closures, which boxes its values\n"
		   "  [λ]        a lambda that was lifted out of the function\n"
		   "  [jp]       a join point: code that several of its branches share\n"
		   "  [closed]   a constant term of the function, computed once\n"
		   "  [private]  a private definition\n"
		   "  [impl]     the implementation that runs in place of the definition\n"
		   "  f spec at g spec at h\n"
		   "             a copy of f that was specialized for its use in g, which in\n"
		   "             turn was specialized for h. It runs the code of f, with any\n"
		   "             lambda or loop body that the caller passed inlined into it.\n",
	.flag_groups = { building_flags, allocating_flags, sampling_flags, collecting_flags,
			 serving_flags, counting_flags },
	.runs_program = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
