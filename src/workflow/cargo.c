#include "workflow/cargo.h"

#include <ctype.h>
#include <jansson.h>

#include "base/json.h"
#include "base/text.h"
#include "process/helper.h"
#include "workflow/cargo_variables.h"

static bool is_kind(const struct cargo_request *request, const char *kind)
{
	return text_equal(request->kind ? request->kind : "bin", kind);
}

static const char *profile_of(const struct cargo_request *request)
{
	return request->profile ?: is_kind(request, "bench") ? "bench" : "release";
}

static bool is_test(const struct cargo_request *request)
{
	return is_kind(request, "test") || is_kind(request, "lib");
}

// The first line that a command prints, or "" if it fails. The caller owns it.
static char *ask(char *const *command)
{
	struct buffer output = { 0 };
	int status = 1;
	error_free(helper_run(&(struct launch){ command }, &output, NULL, &status));
	output.count = status ? 0 : strcspn(buffer_text(&output), "\n");
	return buffer_take_text(&output);
}

static json_t *load_metadata(void)
{
	AUTO_FREE char *text = ask(
		(char *const[]){ "cargo", "metadata", "--no-deps", "--format-version=1", NULL });
	return json_loads(text, 0, NULL);
}

// RUSTC_BOOTSTRAP changes how a stable rustc mangles names, and with that how generic functions and
// closures are spelled. This asks what it does without.
static bool mangles_in_legacy_scheme(void)
{
	char *const command[] = { getenv("RUSTC") ?: "rustc", "--test",	   "--crate-name=empty",
				  "--emit=llvm-ir=-",	      "/dev/null", NULL };
	AUTO_BUFFER struct buffer output = { 0 };
	int status;
	error_free(helper_run(&(struct launch){ command }, &output, NULL, &status));
	return strstr(buffer_text(&output), "@_ZN3std2rt10lang_start");
}

// A profile's flags add to those from the environment and the configuration; RUSTFLAGS would
// replace them.
static void ask_for_sleds(const char *profile, struct target *build)
{
	AUTO(json_drop) json_t *metadata = load_metadata();
	const char *folder = json_text_at(metadata, "target_directory");
	array_push(&build->command,
		   string_format("--target-dir=%s/sear-trace", *folder ? folder : "target"));
	WORDS_ADD(&build->command, "-Zprofile-rustflags", "--config");
	array_push(&build->command,
		   string_format(
			   "profile.%s.rustflags=[\"-Zinstrument-xray=always\"%s]", profile,
			   mangles_in_legacy_scheme()
				   ? ",\"-Zunstable-options\",\"-Csymbol-mangling-version=legacy\""
				   : ""));
	WORDS_ADD(&build->variables, "RUSTC_BOOTSTRAP=1");
}

static void describe_build(const struct cargo_request *request, struct target *build)
{
	if (is_kind(request, "bench"))
		WORDS_ADD(&build->command, "cargo", "bench", "--no-run");
	else if (is_test(request))
		WORDS_ADD(&build->command, "cargo", "test", "--no-run");
	else
		WORDS_ADD(&build->command, "cargo", "build");
	array_push(&build->command, string_format("--profile=%s", profile_of(request)));
	WORDS_ADD(&build->command, "--message-format=json-render-diagnostics");
	if (is_kind(request, "lib"))
		WORDS_ADD(&build->command, "--lib");
	else if (request->kind)
		array_push(&build->command, string_format("--%s=%s", request->kind, request->name));
	if (request->package)
		WORDS_ADD(&build->command, "--package", request->package);
	if (request->features)
		WORDS_ADD(&build->command, "--features", request->features);
	if (request->is_traced)
		ask_for_sleds(profile_of(request), build);

	// Level 1 is line tables with the full names of inlined functions.
	static const char *const settings[][2] = { { "DEBUG", "1" }, { "STRIP", "false" } };
	for (size_t i = 0; i < COUNT_OF(settings); i++) {
		AUTO_FREE char *name =
			string_format("CARGO_PROFILE_%s_%s", profile_of(request), settings[i][0]);
		for (char *letter = name; *letter; letter++)
			*letter = *letter == '-' ? '_' : (char)toupper((unsigned char)*letter);
		if (!getenv(name))
			array_push(&build->variables, string_format("%s=%s", name, settings[i][1]));
	}
}

// Tests and benchmarks also build the package's binaries, so the kind must match.
static bool is_wanted(const struct cargo_request *request, const json_t *message)
{
	const json_t *target = json_object_get(message, "target");
	const char *kind = json_string_value(json_array_get(json_object_get(target, "kind"), 0));
	// A library has one of many kinds, and only its unit tests can be run.
	bool is_library = kind && (text_ends_with(kind, "lib") || text_equal(kind, "proc-macro"));
	return *json_text_at(message, "executable") && kind &&
	       is_kind(request, is_library ? "lib" : kind) &&
	       (!request->name || text_equal(json_text_at(target, "name"), request->name));
}

// The binary that `cargo run` would choose among several, or NULL. The caller owns it.
static char *default_binary(const char *package)
{
	AUTO(json_drop) json_t *metadata = load_metadata();
	const json_t *packages = json_object_get(metadata, "packages");
	const char *name = NULL;
	size_t found = 0;
	for (size_t i = 0; i < json_array_size(packages); i++) {
		const json_t *entry = json_array_get(packages, i);
		if (*json_text_at(entry, "default_run") &&
		    (!package || text_equal(package, json_text_at(entry, "name")))) {
			name = json_text_at(entry, "default_run");
			found++;
		}
	}
	return found == 1 ? string_copy(name) : NULL;
}

static void describe_run(const struct cargo_request *request, const json_t *message,
			 const json_t *scripts, struct target *out)
{
	cargo_add_variables(out);
	cargo_add_script_variables(out, scripts, json_text_at(message, "package_id"));
	AUTO_FREE char *standard =
		ask((char *const[]){ "rustc", "--print", "target-libdir", NULL });
	cargo_add_library_path(out, scripts, message, standard);
	WORDS_ADD(&out->command, json_text_at(message, "executable"));
	if (is_kind(request, "bench"))
		WORDS_ADD(&out->command, "--bench");
	const char *manifest = json_text_at(message, "manifest_path");
	if (!strchr(manifest, '/'))
		return;
	AUTO_FREE char *package = string_copy_n(manifest, strrchr(manifest, '/') - manifest);
	array_push(&out->variables, string_format("CARGO_MANIFEST_DIR=%s", package));
	AUTO(json_drop) json_t *metadata = load_metadata();
	cargo_add_package_variables(out, metadata, manifest);
	if (is_kind(request, "bench") || is_test(request))
		out->folder = take(&package);
}

struct error *cargo_build(const struct cargo_request *request, struct target *out)
{
	AUTO(target_release) struct target build = { 0 };
	describe_build(request, &build);
	struct launch launch = target_launch(&build);
	AUTO_BUFFER struct buffer messages = { 0 };
	int status;
	struct error *err = helper_run(&launch, &messages, NULL, &status);
	if (err)
		return err;
	if (status)
		return error_advise(
			error_new("the build failed: cargo exited with status %d", status),
			"correct what it reports above%s; nothing was recorded",
			// With our settings for it, Cargo takes an unknown profile for an
			// incomplete one.
			request->profile
				? ", and check that --profile is a profile that the workspace defines"
				: "");

	AUTO_BUFFER struct buffer names = { 0 };
	AUTO(json_drop)
	json_t *scripts = json_array(); // Cargo tells of them before what needs them
	size_t found = 0;
	for (char *rest = buffer_text(&messages), *line; (line = strsep(&rest, "\n"));) {
		AUTO(json_drop) json_t *message = json_loads(line, 0, NULL);
		if (text_equal(json_text_at(message, "reason"), "build-script-executed"))
			json_array_append(scripts, message);
		if (is_wanted(request, message)) {
			buffer_format(&names, "%s%s", found ? ", " : "",
				      json_text_at(json_object_get(message, "target"), "name"));
			if (found++ == 0)
				describe_run(request, message, scripts, out);
		}
	}
	AUTO_FREE char *preferred =
		found > 1 && !request->kind ? default_binary(request->package) : NULL;
	if (preferred && strstr(buffer_text(&names), preferred)) {
		target_release(out);
		*out = (struct target){ 0 };
		return cargo_build(&(struct cargo_request){ "bin", preferred, request->package,
							    request->features, request->profile,
							    request->is_traced },
				   out);
	}
	if (!found)
		return error_advise(
			error_new("cargo built nothing that can be run"),
			"name a target with --bin, --example, --bench, --test or --lib");
	if (found > 1)
		return error_advise(
			error_new("cargo built several programs: %s", buffer_text(&names)),
			"choose one with %s", request->kind ? "--package" : "--bin");
	return NULL;
}
