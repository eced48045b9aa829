#include "workflow/container.h"

#include "base/text.h"
#include "process/child.h"
#include "process/installed.h"
#include "process/signals.h"

#define SCRIPT "sear-container"

static void set_variable(const char *name, const char *value)
{
	if (value)
		setenv(name, value, 1);
}

struct error *container_run(const struct container *container, const struct string_list *words,
			    int *status)
{
	AUTO_FREE char *script = NULL;
	error_free(installed_file_find("../share/sear/" SCRIPT, &script));
	struct error *err = script ? NULL : installed_file_find(SCRIPT, &script);
	if (err)
		return err;
	set_variable("SEAR_IMAGE", container->image);
	set_variable("SEAR_PLATFORM", container->platform);
	set_variable("SEAR_BASE", container->base);
	AUTO_ARRAY ARRAY(char *) command = { 0 };
	array_push(&command, script);
	array_for_each (word, words)
		array_push(&command, *word);
	array_push(&command, NULL);
	AUTO(child_drop) struct child *child = NULL;
	err = child_prepare(&(struct launch){ command.items }, &child) ?: child_start(child);
	if (err)
		return err;
	child_wait(child);
	*status = child->status;
	// podman and docker do not die of the program's SIGINT. They can only report it as an exit
	// status.
	if (*status == 128 + SIGINT && signals_interrupted())
		signals_note_death_by_sigint();
	return NULL;
}

bool container_keeps(const char *path)
{
	AUTO_FREE char *folder = string_format("%.*s.", (int)(path_base_name(path) - path), path);
	AUTO_FREE char *real = realpath(path, NULL) ?: realpath(folder, NULL);
	AUTO_FREE char *here = realpath(".", NULL);
	if (!real || !here || !text_starts_with(real, here))
		return false;
	return real[strlen(here)] == '/' || real[strlen(here)] == '\0';
}
