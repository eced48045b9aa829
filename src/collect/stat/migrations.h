// CPU migrations for an ordinary user, to whom the kernel's own counter always reads 0. The kernel
// does tell that user of each context switch, and on which CPU it was.
#pragma once

#include "base/map.h"
#include "pmu/ring.h"
#include "process/child.h"

// Zero this struct before its first use.
struct migrations {
	ARRAY(struct ring) rings; // one for each CPU; none if they are not followed
	ARRAY(struct sighting) sightings;
	struct map ring_by_thread; // the ring in which each thread was last seen, plus one
	uint64_t count;
	bool lost_any;
};

// Follows migrations from the child's exec on, if that is possible and cheap.
void migrations_open(struct migrations *migrations, const struct child *child);
// Waits like child_wait_for(), and counts migrations meanwhile.
bool migrations_follow(struct migrations *migrations, struct child *child, uint64_t timeout_ns);
void migrations_close(struct migrations *migrations);
