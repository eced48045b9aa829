// Whether sear may choose the translator by itself. Its ports to AArch64 and RISC-V were tested
// only under emulation, so there it must first count runtime/self_test/ correctly on each machine.
#pragma once

// Why it may not, or NULL. The first call on a machine runs the test, and the cache folder keeps
// the result for this CPU, kernel and build of sear. The text lasts as long as the process.
const char *translator_obstacle(void);
// Runs the test whatever is remembered, for a machine that was only too busy or short of memory.
const char *translator_test_again(void);
