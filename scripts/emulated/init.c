// The first process of an emulated machine. It runs the jobs in /jobs, each in a folder of its own,
// sends their output, status and files to the host, and turns the machine off.
//
// A job is a run of words, each ended by NUL: its name, a user id, the machine's
// perf_event_paranoid, a limit in seconds, the number of words in its command, and those.
//
// The way to the host is the memory of QEMU's ivshmem device, which needs no driver and is far
// faster than a serial port. machine.py reads it.
#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEVICE "/sys/bus/pci/devices/0000:00:01.0/"

enum { NAME, USER, PARANOID, SECONDS, WORD_COUNT, FIELD_COUNT };
enum message { STDOUT = 1, STDERR, FILE_NAME, FILE_DATA, ENDED };
enum { NOT_FOUND = 127, TIMED_OUT = 124 };

// The number of words that follow, and then messages: a kind, a size, and bytes up to a whole word.
static volatile uint64_t *channel;
static size_t channel_words;
static char chunk[1 << 16];

// Some CPUs allow only aligned accesses to a device.
static void send_message(enum message kind, const void *bytes, size_t size)
{
	size_t at = 1 + channel[0];
	if (at + 3 + size / 8 > channel_words)
		errx(1, "the output is too large");
	channel[at++] = kind;
	channel[at++] = size;
	for (size_t done = 0; done < size; done += 8) {
		uint64_t word = 0;
		if (size - done >= 8)
			memcpy(&word, (const char *)bytes + done, 8);
		else
			memcpy(&word, (const char *)bytes + done, size - done);
		channel[at++] = word;
	}
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	channel[0] = at - 1;
}

static int send_chunk(enum message kind, int fd)
{
	ssize_t size = read(fd, chunk, sizeof(chunk));
	if (size > 0)
		send_message(kind, chunk, size);
	return size > 0;
}

// What came from the host has no time of change, and need not go back.
static int send_file(const char *path, const struct stat *info, int type, struct FTW *where)
{
	(void)type, (void)where;
	int fd = S_ISREG(info->st_mode) && info->st_mtime ? open(path, O_RDONLY) : -1;
	if (fd >= 0) {
		send_message(FILE_NAME, path, strlen(path));
		while (send_chunk(FILE_DATA, fd))
			;
		close(fd);
	}
	return 0;
}

static void write_setting(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);
	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		err(1, "%s", path);
	close(fd);
}

static int64_t cpu_ns_of_children(void)
{
	struct rusage usage;
	getrusage(RUSAGE_CHILDREN, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000 +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static void become(uid_t user, char **command, int out, int errors)
{
	umask(022);
	if (dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
	    dup2(out, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0 && setsid() >= 0 &&
	    setgid(user) == 0 && setuid(user) == 0)
		execvp(command[0], command);
	err(NOT_FOUND, "%s", command[0]);
}

// Passes on output until the process ends or its time is up. Returns whether it ended.
static int watch(pid_t pid, int out, int errors, long seconds)
{
	enum { PROCESS, TIMER = 3, WATCHED };
	struct pollfd fds[WATCHED] = {
		[PROCESS] = { (int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0 },
		[STDOUT] = { out, POLLIN, 0 },
		[STDERR] = { errors, POLLIN, 0 },
		[TIMER] = { timerfd_create(CLOCK_MONOTONIC, 0), POLLIN, 0 },
	};
	timerfd_settime(fds[TIMER].fd, 0, &(struct itimerspec){ .it_value.tv_sec = seconds }, NULL);
	while (!fds[PROCESS].revents && !fds[TIMER].revents && poll(fds, WATCHED, -1) >= 0)
		for (enum message kind = STDOUT; kind <= STDERR; kind++)
			if (fds[kind].revents && !send_chunk(kind, fds[kind].fd))
				fds[kind].fd = -1;
	close(fds[PROCESS].fd);
	close(fds[TIMER].fd);
	return fds[PROCESS].revents;
}

static void run_job(char **fields, char **command)
{
	int out[2], errors[2], status = 0;
	uid_t user = strtoul(fields[USER], NULL, 10);
	write_setting("/proc/sys/kernel/perf_event_paranoid", fields[PARANOID]);
	if (chdir("/tmp") != 0 || chdir(fields[NAME]) != 0 || pipe2(out, O_CLOEXEC) != 0 ||
	    pipe2(errors, O_CLOEXEC) != 0 || fchown(out[1], user, user) != 0 ||
	    fchown(errors[1], user, user) != 0)
		err(1, "%s", fields[NAME]);
	int64_t before = cpu_ns_of_children();
	pid_t pid = fork();
	if (pid == 0)
		become(user, command, out[1], errors[1]);
	close(out[1]);
	close(errors[1]);
	int ended = watch(pid, out[0], errors[0], strtol(fields[SECONDS], NULL, 10));
	kill(-1, SIGKILL);
	waitpid(pid, &status, 0);
	while (wait(NULL) > 0)
		;
	while (send_chunk(STDOUT, out[0]) || send_chunk(STDERR, errors[0]))
		;
	close(out[0]);
	close(errors[0]);
	nftw(".", send_file, 16, FTW_PHYS);
	int64_t code = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
	int64_t result[] = { ended ? code : TIMED_OUT, cpu_ns_of_children() - before };
	send_message(ENDED, result, sizeof(result));
}

static void *map_file(const char *path, size_t *size)
{
	struct stat info;
	int fd = open(path, O_RDWR);
	if (fd < 0 || fstat(fd, &info) != 0)
		err(1, "%s", path);
	*size = info.st_size;
	void *bytes = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	return bytes;
}

static void take_words(char **at, char **words, size_t count)
{
	for (size_t i = 0; i < count; *at += strlen(*at) + 1)
		words[i++] = *at;
}

int main(void)
{
	// Anywhere else, it would end all the processes of its user.
	if (getpid() != 1)
		errx(1, "this is the first process of an emulated machine");
	mount("proc", "/proc", "proc", 0, NULL);
	mount("sysfs", "/sys", "sysfs", 0, NULL);
	mount("devtmpfs", "/dev", "devtmpfs", 0, NULL);
	mkdir("/dev/shm", 0);
	mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL);
	if (symlink("/proc/self/fd", "/dev/fd") != 0)
		err(1, "/dev/fd");
	size_t size = 0;
	write_setting(DEVICE "enable", "1");
	channel = map_file(DEVICE "resource2", &size);
	channel_words = size / 8;
	madvise((void *)channel, size, MADV_DONTFORK);
	char *jobs = map_file("/jobs", &size);
	for (char *at = jobs; at < jobs + size;) {
		char *fields[FIELD_COUNT];
		take_words(&at, fields, FIELD_COUNT);
		size_t count = strtoul(fields[WORD_COUNT], NULL, 10);
		char *command[count + 1];
		take_words(&at, command, count);
		command[count] = NULL;
		run_job(fields, command);
	}
	return reboot(RB_POWER_OFF);
}
