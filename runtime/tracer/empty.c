// The library that a 32-bit program gets in place of the runtime.
typedef int nothing;
