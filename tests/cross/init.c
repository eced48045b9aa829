// The first process of an emulated machine. It runs the jobs in /jobs, each in a folder of its own,
// prints every file that they leave in hex, and turns the machine off.
//
// A job is a run of words, each ended by NUL: its name, a user id, the machine's
// perf_event_paranoid, and a command. An empty word ends it.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { NAME, USER, PARANOID, COMMAND, MAX_WORDS = 64 };

static void print_files(const char *job)
{
	DIR *folder = opendir(".");
	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		FILE *file = entry->d_type == DT_REG ? fopen(entry->d_name, "r") : NULL;
		if (!file)
			continue;
		for (unsigned char bytes[256]; !feof(file) && !ferror(file);) {
			size_t size = fread(bytes, 1, sizeof(bytes), file);
			printf("@file %s %s =", job, entry->d_name);
			for (size_t i = 0; i < size; i++)
				printf("%02x", bytes[i]);
			putchar('\n');
		}
		fclose(file);
	}
	if (folder)
		closedir(folder);
}

static void run_job(char **words)
{
	FILE *setting = fopen("/proc/sys/kernel/perf_event_paranoid", "w");
	if (!setting || fputs(words[PARANOID], setting) < 0 || fclose(setting) != 0 ||
	    chdir("/tmp") != 0 || mkdir(words[NAME], 0777) != 0 || chdir(words[NAME]) != 0)
		return;
	fflush(stdout);
	pid_t pid = fork();
	if (pid == 0) {
		uid_t user = strtoul(words[USER], NULL, 10);
		if (freopen("stdout", "w", stdout) && freopen("stderr", "w", stderr) &&
		    setuid(user) == 0)
			execv(words[COMMAND], words + COMMAND);
		_exit(1);
	}
	int status = 0;
	waitpid(pid, &status, 0);
	print_files(words[NAME]);
	printf("@status %s %d\n", words[NAME],
	       WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}

int main(void)
{
	static char jobs[1 << 16];
	umask(0);
	mount("proc", "/proc", "proc", 0, NULL);
	mount("sysfs", "/sys", "sysfs", 0, NULL);
	mount("devtmpfs", "/dev", "devtmpfs", 0, NULL);
	ssize_t size = read(open("/jobs", O_RDONLY | O_CLOEXEC), jobs, sizeof(jobs) - 1);
	putchar('\n');
	for (char *at = jobs; at < jobs + size; at++) {
		char *words[MAX_WORDS + 1] = { 0 };
		size_t count = 0;
		for (; *at && count < MAX_WORDS; at += strlen(at) + 1)
			words[count++] = at;
		if (count > COMMAND)
			run_job(words);
	}
	puts("@done");
	fflush(stdout);
	tcdrain(STDOUT_FILENO);
	return reboot(RB_POWER_OFF);
}
