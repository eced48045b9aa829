// What is sampled: a program that sear starts, or what runs already.
#pragma once

#include "process/attachment.h"
#include "process/child.h"

// One of the two is set.
struct subject {
	struct child *child; // prepared, and not yet started
	const struct attachment *attachment;
};

static inline bool subject_is_machine(struct subject subject)
{
	return subject.attachment && !subject.attachment->pids.count;
}

static inline bool subject_is_over(struct subject subject)
{
	return subject.child ? child_poll(subject.child) : attachment_is_over(subject.attachment);
}
