// Keeps the search for lost blocks apart from calls such as realloc(). During one, the pointers in
// the block may lie only at its new address, which sear does not know yet.
#pragma once

#include <stdbool.h>

// Waits while the process is being searched.
void move_begin(void);
// Call it once the new block is recorded. It does nothing if the thread has begun no move.
void move_end(void);

// Holds back new moves, and waits for those under way. False if one takes too long. Either way,
// call moves_resume() later, and let no signal handler run until then.
bool moves_pause(void);
void moves_resume(void);
