// The wrappers of longjmp() and setcontext().
#pragma once

// Until this is called, the wrappers of longjmp() only pass calls on.
void jumps_start(void);
