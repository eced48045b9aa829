#include "collect/translator/launch.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>

#include "base/array.h"
#include "base/text.h"
#include "collect/common/run_facts.h"
#include "collect/translator/segment.h"
#include "process/installed.h"

#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin"

struct error *translator_find_zydis(char out[PATH_MAX])
{
#ifdef __x86_64__
	Dl_info library;
	// Without PIE, the function's plain address is that of a stub in sear itself.
	void *function = dlsym(RTLD_NEXT, "ZydisDecoderInit");
	if (function && dladdr(function, &library) && realpath(library.dli_fname, out))
		return NULL;
	return error_advise(error_new("cannot find the file of libZydis"), "install it again");
#else
	(void)out;
	return NULL;
#endif
}

struct error *translator_prepare(struct translator_launch *launch, struct wire_header **header)
{
	char zydis_path[PATH_MAX] = "";
	struct error *err = translator_find_zydis(zydis_path);
	if (!err)
		err = installed_file_find("sear-translator", &launch->translator);
	if (!err)
		err = segment_create(&launch->segment, header);
	if (!err)
		memcpy((*header)->zydis_path, zydis_path,
		       MIN(strlen(zydis_path), WIRE_PATH_SIZE - 1));
	return err;
}

// A program may look for itself, as Python does, so its own folder stays on the path.
static void use_minimal_environment(const char *path, bool was_searched, char *const *variables)
{
	AUTO_FREE char *copy = string_copy(path);
	const char *folder = dirname(copy);
	AUTO_FREE char *entry = string_format(":%s:", folder);
	AUTO_FREE char *folders = was_searched && !strstr(":" USUAL_PATH ":", entry)
					  ? string_format("%s:" USUAL_PATH, folder)
					  : string_copy(USUAL_PATH);
	clearenv();
	setenv("PATH", folders, true);
	setenv("HOME", "/nonexistent", true);
	setenv("LANG", "C.UTF-8", true);
	setenv("TZ", "UTC", true);
	launch_apply(&(struct launch){ .variables = variables });
}

int translator_exec(const void *context, const char *path, char *const *command)
{
	const struct translator_launch *launch = context;
	if (launch->hermetic)
		use_minimal_environment(path, !strchr(command[0], '/'), launch->variables);
	AUTO(string_list_release) struct string_list variables = { 0 };
	array_push(&variables, string_format(WIRE_SETTINGS_VARIABLE "=%d,0,0", launch->segment));
	array_push(&variables, string_format(WIRE_PROGRAM_VARIABLE "=%s", path));
	for (char **variable = environ; variable && *variable; variable++)
		array_push(&variables, string_copy(*variable));
	array_push(&variables, NULL);
	execve(launch->translator, command, variables.items);
	return errno;
}

struct error *translator_explain_refusal(const struct wire_header *header, struct child *child,
					 const char *advice)
{
	if (header->start_error > 0)
		return child_fail(child, header->start_error);
	child->status = STATUS_OWN_FAILURE;
	return error_advise(error_new("%.*s", WIRE_TEXT_SIZE, header->messages[0].text), "%s",
			    advice);
}

void translator_describe_end(const struct wire_header *header, struct recording *rec)
{
	uint32_t count = header->message_count;
	for (uint32_t i = 0; i < MIN(count, WIRE_MAX_MESSAGES); i++) {
		const struct wire_message *message = &header->messages[i];
		if (message->is_failure)
			describe_gap(rec, "%.*s", WIRE_TEXT_SIZE, message->text);
		else if (message->text[0])
			recording_add_note(rec, "%.*s", WIRE_TEXT_SIZE, message->text);
	}
	if (header->has_detached)
		recording_set_number(rec, FACT_DETACHED, true);
}
