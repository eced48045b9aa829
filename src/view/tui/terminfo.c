#include "view/tui/terminfo.h"

#include "base/buffer.h"
#include "base/environment.h"
#include "base/text.h"
#include "process/installed.h"

// In the place of a folder, $TERMINFO can hold a compiled description.
static bool hand_over(const char *folder, const char *name)
{
	AUTO_FREE char *path = string_format("%s/%c/%s", folder, name[0], name);
	AUTO_BUFFER struct buffer description = { 0 };
	if (buffer_read_file(&description, path) != 0)
		return false;
	AUTO_BUFFER struct buffer value = { 0 };
	buffer_add_text(&value, "hex:");
	for (size_t i = 0; i < description.count; i++)
		buffer_format(&value, "%02X", (uint8_t)description.items[i]);
	return setenv("TERMINFO", buffer_text(&value), 1) == 0;
}

void terminfo_prepare(void)
{
	AUTO_FREE char *packaged = NULL;
	error_free(installed_file_find("terminfo", &packaged));
	const char *name = environment_value("TERM");
	if (!packaged || !name || strchr(name, '/'))
		return;
	// The order is that of terminfo(5), with the folders that distributions compile in.
	AUTO_FREE char *folders =
		string_format("%s:%s/.terminfo:%s:/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
			      environment_value("TERMINFO") ?: "", environment_value("HOME") ?: "",
			      environment_value("TERMINFO_DIRS") ?: "");
	char *rest = NULL;
	for (char *folder = strtok_r(folders, ":", &rest); folder;
	     folder = strtok_r(NULL, ":", &rest))
		if (hand_over(folder, name))
			return;
	hand_over(packaged, name);
}
