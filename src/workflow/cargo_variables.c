#include "workflow/cargo_variables.h"

#include <jansson.h>
#include <libgen.h>

#include "base/json.h"
#include "base/text.h"
#include "process/helper.h"

// Only an unstable command merges the files as Cargo does. It fails aloud for a key that is not
// set, so this asks for all of them. The caller owns the result.
static char *ask_for_configuration(char *form)
{
	// On standard error it would list all CARGO_ variables, even with --quiet.
	static char script[] = "exec cargo -Zunstable-options config get \"$0\" 2>/dev/null";
	char *const command[] = { "/bin/sh", "-c", script, form, NULL };
	struct buffer output = { 0 };
	int status = 1;
	error_free(helper_run(
		&(struct launch){ command, (char *const[]){ "RUSTC_BOOTSTRAP=1", NULL } }, &output,
		NULL, &status));
	output.count = status ? 0 : output.count;
	return buffer_take_text(&output);
}

// A relative value starts from the folder that holds .cargo. The line of its origin is:
//	env.NAME.value = "VALUE" # /FOLDER/.cargo/config.toml
static char *from_its_folder(const char *name, const char *value)
{
	AUTO_FREE char *origins = ask_for_configuration("--show-origin");
	AUTO_FREE char *key = string_format("env.%s.value = ", name);
	for (char *rest = origins, *line; *value != '/' && (line = strsep(&rest, "\n"));) {
		char *file = strstr(line, "\" # /") ?: strstr(line, "' # /");
		if (file && text_starts_with(line, key))
			return string_format("%s/%s", dirname(dirname(strchr(file, '/'))), value);
	}
	return string_copy(value);
}

void cargo_add_variables(struct target *target)
{
	AUTO_FREE char *text = ask_for_configuration("--format=json");
	json_t *configuration = json_loads(text, 0, NULL);
	const char *name;
	json_t *entry;
	json_object_foreach(json_object_get(configuration, "env"), name, entry)
	{
		if (getenv(name) && !json_is_true(json_object_get(entry, "force")))
			continue;
		const char *value = json_string_value(entry) ?: json_text_at(entry, "value");
		AUTO_FREE char *resolved = json_is_true(json_object_get(entry, "relative"))
						   ? from_its_folder(name, value)
						   : string_copy(value);
		array_push(&target->variables, string_format("%s=%s", name, resolved));
	}
	json_decref(configuration);
}

// MAJOR.MINOR.PATCH[-PRE][+BUILD]
static void add_version_parts(struct target *target, const char *version)
{
	static const char *const parts[][2] = {
		{ "MAJOR", "." }, { "MINOR", "." }, { "PATCH", "-+" }, { "PRE", "+" }
	};
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		int length = (int)strcspn(version, parts[i][1]);
		array_push(&target->variables, string_format("CARGO_PKG_VERSION_%s=%.*s",
							     parts[i][0], length, version));
		version += length;
		version += *version && *version != '+';
	}
}

static void add_package(struct target *target, const json_t *package)
{
	static const char *const fields[][2] = {
		{ "MANIFEST_PATH", "manifest_path" },	{ "PKG_NAME", "name" },
		{ "PKG_VERSION", "version" },		{ "PKG_DESCRIPTION", "description" },
		{ "PKG_HOMEPAGE", "homepage" },		{ "PKG_REPOSITORY", "repository" },
		{ "PKG_LICENSE", "license" },		{ "PKG_LICENSE_FILE", "license_file" },
		{ "PKG_RUST_VERSION", "rust_version" }, { "PKG_README", "readme" },
	};
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		array_push(&target->variables, string_format("CARGO_%s=%s", fields[i][0],
							     json_text_at(package, fields[i][1])));
	add_version_parts(target, json_text_at(package, "version"));
	const json_t *authors = json_object_get(package, "authors");
	struct buffer variable = { 0 };
	buffer_add_text(&variable, "CARGO_PKG_AUTHORS=");
	for (size_t i = 0; i < json_array_size(authors); i++)
		buffer_format(&variable, "%s%s", i ? ":" : "",
			      json_string_value(json_array_get(authors, i)) ?: "");
	array_push(&target->variables, buffer_take_text(&variable));
}

void cargo_add_package_variables(struct target *target, const json_t *metadata,
				 const char *manifest)
{
	const json_t *packages = json_object_get(metadata, "packages");
	for (size_t i = 0; i < json_array_size(packages); i++) {
		const json_t *package = json_array_get(packages, i);
		if (text_equal(json_text_at(package, "manifest_path"), manifest))
			add_package(target, package);
	}
}

void cargo_add_script_variables(struct target *target, const json_t *scripts,
				const char *package_id)
{
	for (size_t i = 0; i < json_array_size(scripts); i++) {
		const json_t *script = json_array_get(scripts, i);
		if (!text_equal(json_text_at(script, "package_id"), package_id))
			continue;
		array_push(&target->variables,
			   string_format("OUT_DIR=%s", json_text_at(script, "out_dir")));
		const json_t *pairs = json_object_get(script, "env");
		for (size_t j = 0; j < json_array_size(pairs); j++) {
			const json_t *pair = json_array_get(pairs, j);
			array_push(&target->variables,
				   string_format("%s=%s",
						 json_string_value(json_array_get(pair, 0)) ?: "",
						 json_string_value(json_array_get(pair, 1)) ?: ""));
		}
	}
}

// Such as target/release. Tests and examples lie one folder deeper. The caller owns it.
static char *profile_folder(const json_t *artifact)
{
	AUTO_FREE char *executable = string_copy(json_text_at(artifact, "executable"));
	char *folder = dirname(executable);
	bool is_deeper = text_ends_with(folder, "/deps") || text_ends_with(folder, "/examples");
	return string_format("%s/", is_deeper ? dirname(folder) : folder);
}

// Of the folders that build scripts give the linker, Cargo passes on those that the build has made.
void cargo_add_library_path(struct target *target, const json_t *scripts, const json_t *artifact,
			    const char *standard)
{
	AUTO_FREE char *profile = profile_folder(artifact);
	struct buffer variable = { 0 };
	buffer_add_text(&variable, "LD_LIBRARY_PATH=");
	for (size_t i = 0; i < json_array_size(scripts); i++) {
		const json_t *paths = json_object_get(json_array_get(scripts, i), "linked_paths");
		for (size_t j = 0; j < json_array_size(paths); j++) {
			const char *path = json_string_value(json_array_get(paths, j)) ?: "";
			// It may start with its kind, as in "native=".
			if (*path != '/' && strchr(path, '='))
				path = strchr(path, '=') + 1;
			if (text_starts_with(path, profile))
				buffer_format(&variable, "%s:", path);
		}
	}
	const char *inherited = getenv("LD_LIBRARY_PATH") ?: "";
	buffer_format(&variable, "%sdeps:%s%s%s%s%s", profile, profile, *standard ? ":" : "",
		      standard, *inherited ? ":" : "", inherited);
	array_push(&target->variables, buffer_take_text(&variable));
}
