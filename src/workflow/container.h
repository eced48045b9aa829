// Hands the work over to packaging/sear-container, which is also what runs on systems without sear.
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"

// NULL leaves the script's default.
struct container {
	const char *image, *platform, *base;
};

// Runs the script to its end, and sets *status to what sear should exit with.
struct error *container_run(const struct container *container, const struct string_list *words,
			    int *status);

// Whether a file written there from inside the container would outlast it.
bool container_keeps(const char *path);
