#include "process/arguments.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/intern.h"
#include "base/text.h"
#include "process/proc.h"
#include "process/roots.h"

bool arguments_copy(pid_t pid, const char *name, struct buffer *out)
{
	AUTO_FREE char *link = string_format("/proc/%d/cwd", pid);
	AUTO_FREE char *words = string_format("/proc/%d/cmdline", pid);
	char folder[PATH_MAX];
	ssize_t length = readlink(link, folder, sizeof(folder));
	if (length <= 0)
		return false;
	size_t before = out->count;
	const char *root = process_root(pid);
	buffer_add(out, root, strlen(root) + 1);
	buffer_add(out, folder, length);
	buffer_add_char(out, '\0');
	size_t start = out->count;
	// An exec changes the name before it shows the new arguments, so look at the name last.
	struct thread_stat now;
	if (buffer_read_file(out, words) == 0 && out->count > start &&
	    (!name || (thread_stat_read(pid, &now) && text_equal(now.name, name))))
		return true;
	out->count = before;
	return false;
}

void arguments_keep_files(const char *copy, size_t size, struct buffer *out)
{
	struct cursor c = cursor_over(copy, size);
	const char *root = cursor_text(&c);
	const char *folder = cursor_text(&c);
	cursor_text(&c); // the program
	AUTO(intern_release) struct intern_table seen = { 0 };
	for (uint32_t latest = 0; cursor_left(&c);) {
		const char *word = cursor_text(&c);
		uint32_t id = intern_text(&seen, word);
		if (id <= latest)
			continue;
		latest = id;
		AUTO_FREE char *path = word[0] == '/'
					       ? string_format("%s%s", root, word)
					       : string_format("%s%s/%s", root, folder, word);
		struct stat info;
		if (fstatat(AT_FDCWD, path, &info, AT_NO_AUTOMOUNT) == 0 && S_ISREG(info.st_mode))
			buffer_add(out, word, strlen(word) + 1);
	}
}

bool arguments_read_files(pid_t pid, const char *name, struct buffer *out)
{
	AUTO_BUFFER struct buffer copy = { 0 };
	if (!arguments_copy(pid, name, &copy))
		return false;
	arguments_keep_files(copy.items, copy.count, out);
	return true;
}
