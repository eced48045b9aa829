#include "workflow/lake.h"

#include "base/text.h"
#include "cli/shared/building.h"

// A file belongs to the workspace around it, or failing that to the current one.
static struct error *find_workspace(const char *file, char **out)
{
	if (file)
		error_free(lake_find_workspace(file, out));
	return *out ? NULL : lake_find_workspace(".", out);
}

static struct error *run(const struct arguments *arguments, int *status)
{
	const char *name = arguments->operands[0];
	bool is_file = name && text_ends_with_any_case(name, ".lean");
	AUTO(built_run_release) struct built_run built = { 0 };
	AUTO_FREE char *workspace = NULL;
	struct error *err = read_built_run(arguments, &built);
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
	.flag_groups = { building_flags, sampling_flags, collecting_flags, serving_flags,
			 counting_flags },
	.runs_program = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
