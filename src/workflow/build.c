#include "workflow/build.h"

#include <errno.h>
#include <fcntl.h>

#include "process/helper.h"

enum { LINES_SHOWN = 15 };

static void read_last_lines(const char *path, struct string_list *out)
{
	AUTO_BUFFER struct buffer log = { 0 };
	buffer_read_file(&log, path);
	char *text = buffer_text(&log);
	char *start = text + log.count;
	for (size_t lines = 0; start > text && lines < LINES_SHOWN;)
		lines += --start > text && start[-1] == '\n';
	for (char *rest, *line = strtok_r(start, "\r\n", &rest); line;
	     line = strtok_r(NULL, "\r\n", &rest))
		array_push(out, string_copy(line));
}

struct error *build_run(const char *command, const char *log_path, struct string_list *last_lines)
{
	AUTO(fd_close) int log = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (log < 0)
		return error_os(errno, "cannot write %s", log_path);
	// A file, not a pipe: a daemon that the build leaves behind must not keep us waiting.
	static const char script[] = "exec /bin/sh -c -- \"$1\" >\"$2\" 2>&1";
	const char *words[] = { "/bin/sh", "-c", script, "sh", command, log_path, NULL };
	int status;
	struct error *err =
		helper_run(&(struct launch){ (char *const *)words }, NULL, NULL, &status);
	if (err || !status)
		return err;
	read_last_lines(log_path, last_lines);
	return error_advise(
		error_new("the build failed with status %d, so nothing was counted or replaced",
			  status),
		"its whole log is %s", log_path);
}
