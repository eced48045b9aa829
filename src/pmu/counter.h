// Events that count for a process and its descendants, on every kind of core.
#pragma once

#include "pmu/choice.h"

// What the kernel gives: `value` was counted in `running_ns` of `enabled_ns`.
struct reading {
	uint64_t value, enabled_ns, running_ns;
};

struct counter {
	int fds[MAX_CORE_PMUS];
	size_t fd_count;
	enum cpu_modes modes; // the modes that it really counts in
	bool covers_all_cores;
};

// Counts from the next exec of `pid`, in the chosen modes. If no mode was chosen and the kernel's
// is forbidden, it counts in user mode. Returns NULL, or why it cannot count.
const char *counter_open(const struct machine *machine, const struct event_choice *choice,
			 pid_t pid, struct counter *out);
struct reading counter_read(const struct counter *counter);
void counter_close(struct counter *counter);

// Opens one event of a group; `leader` is -1 for the first. Returns a descriptor, or -1 and sets
// errno. If kernel mode is forbidden, a *modes of MODES_ALL becomes MODES_USER.
int counter_open_code(const struct event_code *code, enum cpu_modes *modes, pid_t pid, int leader);
struct reading reading_from(int fd);
// Adds what another kind of core counted in the same run.
void reading_add_core(struct reading *sum, struct reading part);

bool counter_is_forbidden(int os_code);
// Why an event did not open, in words that follow "not counted: ".
const char *counter_obstacle(const struct machine *machine, const struct event_choice *choice,
			     enum cpu_modes modes, int os_code);
extern const char no_pmu_obstacle[];
