// Starts sear's own threads, and sets how they are scheduled.
#pragma once

#include <pthread.h>
#include <stdbool.h>

// Starts a thread with every signal blocked but those of faults. Returns 0 or an errno.
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

// The calling thread then runs only on a CPU that nothing else wants.
void thread_prefer_idle_time(void);

// False if the CPU is offline, or outside our cpuset.
bool thread_pin_to_cpu(int cpu);

// Asks the scheduler to run the calling thread soon after each wake-up, in short turns. It needs
// no privilege, and kernels before 6.12 ignore it.
void thread_prefer_low_latency(void);
