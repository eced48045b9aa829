// Hands the work over to packaging/sear-container, which is also what runs on systems without sear.
#pragma once

#include <stdbool.h>

#include "base/array.h"
#include "base/error.h"

// NULL leaves the script's default.
struct container {
	const char *image, *platform, *base;
};

// Replaces this process with the script, and so returns only a failure.
struct error *container_exec(const struct container *container, const struct string_list *words);

// Whether a file written there from inside the container would outlast it.
bool container_keeps(const char *path);
