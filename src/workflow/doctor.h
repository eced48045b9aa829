// What works on this machine, found by trying it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct finding {
	const char *key, *title;
	bool works;
	char *detail;
	const char *remedy; // one shell command that would make it work, or NULL
};

struct findings {
	struct finding *items;
	size_t count, capacity;
};

void doctor_run(struct findings *out);
void findings_release(struct findings *findings);
