#include "collect/count/callgrind_engine_folder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/environment.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/count/callgrind_engine_copies.h"

// A process that has just been started has no log yet, so the sweeper looks several times.
enum { SWEEP_PAUSE_US = 100000, QUIET_LOOKS = 5 };

static bool is_early_part(const char *name)
{
	return text_starts_with(name, COUNTS_PREFIX) && strchr(name + strlen(COUNTS_PREFIX), '.');
}

static char *part_path(const struct callgrind_folder *folder, size_t number)
{
	return string_format("%s/part.%zu", folder->path, number);
}

static void move_early_parts(struct callgrind_folder *folder)
{
	_Alignas(struct inotify_event) char
		bytes[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
	for (ssize_t size; (size = read(folder->watch, bytes, sizeof(bytes))) > 0;) {
		const struct inotify_event *event;
		for (char *at = bytes; at < bytes + size; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			folder->lost_part |= (event->mask & IN_Q_OVERFLOW) != 0;
			if (!(event->mask & IN_CLOSE_WRITE) || !is_early_part(event->name))
				continue;
			AUTO_FREE char *from = string_format("%s/%s", folder->path, event->name);
			AUTO_FREE char *to = part_path(folder, folder->moved_count);
			if (rename(from, to) == 0)
				folder->moved_count++;
			else
				folder->lost_part = true;
		}
	}
}

static void *keep_moving_parts(void *context)
{
	struct callgrind_folder *folder = context;
	struct pollfd news[] = { { folder->watch, POLLIN }, { folder->stop, POLLIN } };
	while (!news[1].revents) {
		poll(news, COUNT_OF(news), -1);
		move_early_parts(folder);
	}
	move_early_parts(folder);
	return NULL;
}

struct error *callgrind_folder_watch(struct callgrind_folder *folder)
{
	// Openings are watched so that two closings of one name never fold into one event.
	if ((folder->stop = eventfd(0, EFD_CLOEXEC)) < 0 ||
	    (folder->watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) < 0 ||
	    inotify_add_watch(folder->watch, folder->path, IN_OPEN | IN_CLOSE_WRITE) < 0)
		return error_advise(error_os(errno, "cannot watch %s", folder->path),
				    "close some programs that watch files");
	int os_code = thread_start(&folder->thread, keep_moving_parts, folder);
	folder->is_watched = !os_code;
	return os_code ? error_os(os_code, "cannot watch %s", folder->path) : NULL;
}

bool callgrind_folder_stop_watching(struct callgrind_folder *folder)
{
	if (folder->is_watched && eventfd_write(folder->stop, 1) == 0)
		pthread_join(folder->thread, NULL);
	folder->is_watched = false;
	fd_close(&folder->watch);
	fd_close(&folder->stop);
	return !folder->lost_part;
}

char *callgrind_folder_next_part(struct callgrind_folder *folder)
{
	return folder->taken_count < folder->moved_count ? part_path(folder, folder->taken_count++)
							 : NULL;
}

void callgrind_folder_list_processes(const char *path, struct pid_list *out)
{
	DIR *entries = opendir(path);
	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));)
		if (text_starts_with(entry->d_name, LOG_PREFIX))
			array_push(out,
				   (pid_t)strtol(entry->d_name + strlen(LOG_PREFIX), NULL, 10));
	closedir(entries);
	pid_list_sort(out);
}

// Valgrind makes the file at the start, and fills it at the end.
bool callgrind_folder_has_last_part(const char *path, pid_t pid)
{
	AUTO_FREE char *counts = string_format("%s/" COUNTS_PREFIX "%d", path, pid);
	struct stat info;
	return stat(counts, &info) == 0 && info.st_size;
}

// A first thread that has ended is a zombie while the others run on.
static bool is_running(pid_t pid)
{
	struct thread_status status;
	AUTO_ARRAY struct pid_list threads = { 0 };
	list_threads(pid, &threads);
	return threads.count > 1 || (thread_status_read(pid, &status) && status.state != 'Z');
}

static bool is_in_use(const char *path)
{
	AUTO_ARRAY struct pid_list pids = { 0 };
	callgrind_folder_list_processes(path, &pids);
	array_for_each (pid, &pids)
		if (!callgrind_folder_has_last_part(path, *pid) && is_running(*pid))
			return true;
	return false;
}

static void remove_files(const char *path, bool only_early_parts)
{
	DIR *entries = opendir(path);
	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));)
		if (!only_early_parts || is_early_part(entry->d_name))
			unlinkat(dirfd(entries), entry->d_name, 0);
	closedir(entries);
}

static bool remove_folder(const struct callgrind_folder *folder)
{
	bool is_whole = copies_remove(folder->mirror);
	remove_files(folder->path, false);
	rmdir(folder->path);
	return is_whole;
}

static void sweep(const void *context)
{
	const struct callgrind_folder *folder = context;
	for (int quiet = 0; quiet < QUIET_LOOKS; quiet = is_in_use(folder->path) ? 0 : quiet + 1) {
		remove_files(folder->path, true);
		usleep(SWEEP_PAUSE_US);
	}
	remove_folder(folder);
}

struct error *callgrind_folder_new(struct callgrind_folder **out)
{
	const char *temporary = environment_value("TMPDIR") ?: "/tmp";
	AUTO_FREE char *real = realpath(temporary, NULL);
	AUTO_FREE char *path = real ? string_format("%s/sear-XXXXXX", real) : NULL;
	if (!path || !mkdtemp(path))
		return error_advise(error_os(errno, "cannot make a folder in %s", temporary),
				    "set TMPDIR to one that you can write to");
	struct callgrind_folder *folder = *out = NEW(struct callgrind_folder);
	folder->mirror = string_format("%s/root", path);
	folder->path = take(&path);
	folder->watch = folder->stop = -1;
	folder->sweeper = sweeper_start(sweep, folder);
	return NULL;
}

bool callgrind_folder_remove(struct callgrind_folder *folder)
{
	callgrind_folder_stop_watching(folder);
	if (folder->sweeper.pid && is_in_use(folder->path)) {
		sweeper_release(&folder->sweeper);
		return true;
	}
	bool is_whole = remove_folder(folder);
	sweeper_cancel(&folder->sweeper);
	return is_whole;
}

void callgrind_folder_free(struct callgrind_folder *folder)
{
	if (!folder)
		return;
	callgrind_folder_stop_watching(folder);
	sweeper_release(&folder->sweeper);
	free(folder->path);
	free(folder->mirror);
	free(folder);
}
