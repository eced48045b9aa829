// Tells whether the sampler's runtime can be preloaded into a program without its noticing.
#pragma once

#include <stddef.h>
#include <sys/types.h>

enum obstacle {
	NO_OBSTACLE,
	OBSTACLE_NO_PROGRAM, // its exec will fail, or it is the loader, which ldd runs
	OBSTACLE_UNREADABLE,
	OBSTACLE_STATIC,
	OBSTACLE_OTHER_LOADER,
	OBSTACLE_SET_UID,
	OBSTACLE_COUNT,
};

// Goes on after the program's name.
const char *obstacle_text(enum obstacle obstacle);

// `path` is as the thread `tid` would give it to exec. Sets `first_library` to the name of one that
// must be loaded before the runtime, or to "".
enum obstacle find_obstacle_to_entry(pid_t tid, const char *path, char *first_library, size_t size);
