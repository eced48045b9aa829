// What sear cannot find out from outside when it looks for lost blocks.
#pragma once

// Call it on the first thread.
void exit_roots_start(void);
// Call it inside exit(). It returns once sear has searched the process.
void exit_roots_send(void);
