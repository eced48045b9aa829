#include "workflow/cargo.h"

#include "cli/shared/building.h"

enum { KIND_FLAGS = 5 };

static const struct flag flags[] = {
	{ "bin", 0, "NAME", "this binary (default: the only one, or default-run)" },
	{ "example", 0, "NAME", "this example" },
	{ "bench", 0, "NAME", "this benchmark" },
	{ "test", 0, "NAME", "this integration test" },
	{ "lib", 0, NULL, "the unit tests of the library" },
	{ "profile", 0, "NAME",
	  "this profile of Cargo's (default release, or bench with --bench)" },
	{ "package", 'p', "NAME", "the package of the workspace that has it" },
	{ "features", 0, "LIST", "the features to turn on" },
	{ "trace", 0, NULL,
	  "instrument it in target/sear-trace, and trace it as `sear trace` does, to profile.sear" },
	{ "release", 0, NULL, "accepted, and the default" },
	{ 0 },
};

static struct error *read_request(const struct arguments *arguments, struct cargo_request *out)
{
	*out = (struct cargo_request){ .package = flag_text(arguments, "package"),
				       .features = flag_text(arguments, "features"),
				       .profile = flag_text(arguments, "profile"),
				       .is_traced = flag_text(arguments, "trace") };
	if (out->profile && flag_text(arguments, "release"))
		return error_advise(error_new("--profile cannot go with --release"), "choose one");
	// The name becomes part of a key of Cargo's configuration.
	if (out->profile && (!*out->profile || strpbrk(out->profile, ".=\"' ")))
		return flag_refusal(arguments, "profile", "the name of a profile");
	for (size_t i = 0; i < KIND_FLAGS; i++) {
		const char *name = flag_text(arguments, flags[i].name);
		if (name && out->kind)
			return error_advise(
				error_new("--%s cannot go with --%s", flags[i].name, out->kind),
				"choose one target");
		if (name) {
			out->kind = flags[i].name;
			out->name = flags[i].value ? name : NULL;
		}
	}
	return NULL;
}

static struct error *run(const struct arguments *arguments, int *status)
{
	AUTO(built_run_release) struct built_run built = { 0 };
	struct cargo_request request;
	struct error *err = read_request(arguments, &request);
	if (!err)
		err = read_traceable_run(arguments, &built);
	if (!err)
		err = need_tool("cargo", "install Rust, or add Cargo's bin folder to the PATH",
				status);
	if (err)
		return err;
	print_message("building %s with %sline tables", request.name ?: "the package",
		      request.profile ? "" : "optimization and ");
	AUTO(target_release) struct target target = { 0 };
	err = cargo_build(&request, &target);
	return err ? err : run_target(&built, &target, arguments->operands, status);
}

const struct command cargo_command = {
	.name = "cargo",
	.usage = "[--bin|--example|--bench|--test NAME] [FLAGS] [-- ARGUMENT...]",
	.summary = "build and profile a Rust program, and show the result",
	.details = "It builds with Cargo's release or bench profile, with line tables added,\n"
		   "records the program, and serves the profile to the Firefox Profiler.\n"
		   "\n"
		   "Examples:\n"
		   "  sear cargo --bench parsing -- --profile-time 5\n"
		   "  sear cargo --lib --profile dev -- parser::tests\n"
		   "  sear cargo --count --tag base -- input.txt\n"
		   "  sear cargo --trace --test parsing --only '^parser::'\n",
	.flag_groups = { flags, building_flags, sampling_flags, collecting_flags, serving_flags,
			 counting_flags, tracing_flags },
	.runs_program = true,
	.max_operands = SIZE_MAX,
	.run = run,
};
