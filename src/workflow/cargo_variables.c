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
	char *const command[] = { "cargo", "--quiet", "-Zunstable-options", "config", "get",
				  form,	   NULL };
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
