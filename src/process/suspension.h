// A program may suspend itself alone, as node does on Ctrl+Z. The shell waits for sear, and would
// never take the terminal back. So while the job has the terminal, sear stops with the program.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { SUSPENSION_LOOK_MS = 50 };

struct suspension {
	pid_t program;
	int terminal;		// the controlling one, or -1
	pid_t waker;		// a process that watches the program while sear is stopped, or 0
	unsigned stopped_looks; // how many looks in a row have found the program stopped
	pid_t foreground; // the program's own group, if that had the terminal when sear stopped
};

struct suspension suspension_init(pid_t program);
// Call it after each SUSPENSION_LOOK_MS in which no signal came, if there is a terminal.
void suspension_look(struct suspension *suspension);
// Call it when sear has got SIGCONT, before passing that on. The caller must block SIGTTOU.
void suspension_end(struct suspension *suspension);
void suspension_release(struct suspension *suspension);
