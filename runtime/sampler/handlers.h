// Keeps the program's signal handlers from running inside ours, where they would find themselves on
// another stack, with registers that are not the program's. A garbage collector that stops threads
// by a signal needs both. So each handler is entered through deliver(), which puts a signal off
// until our handler has returned, and takes it to the program's own signal stack.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether this is the first instruction that the kernel runs for a signal of the program.
bool handlers_begin_at(uint64_t address);
