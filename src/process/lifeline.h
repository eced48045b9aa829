// Lets a runtime in another process learn at once that sear has died.
#pragma once

#include <stdint.h>

// The kernel sets FUTEX_OWNER_DIED in this shared word when the calling thread ends, however that
// happens. There is one lifeline at a time.
void lifeline_hold(uint32_t *word);
// Call it before the word is unmapped.
void lifeline_release(void);
