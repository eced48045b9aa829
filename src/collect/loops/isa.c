#include "collect/loops/isa.h"

const struct isa *isa_of_host(void)
{
#ifdef __x86_64__
	return &isa_x86_64;
#elif defined(__aarch64__)
	return &isa_aarch64;
#elif defined(__riscv) && __riscv_xlen == 64
	return &isa_riscv64;
#else
	return NULL;
#endif
}
