// Reads environment variables.
#pragma once

#include <stdlib.h>

// The value of an environment variable, or NULL if it is unset or empty.
static inline const char *environment_value(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}
