// A program with a sanitizer keeps its allocator to itself: a wrapper in front of it would change
// the sanitizer's stacks, and leave copies of pointers that hide leaks from it.
#pragma once

#include <stdbool.h>

bool sanitizer_owns_heap(void);
