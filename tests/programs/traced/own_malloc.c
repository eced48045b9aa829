// An allocator whose entry points begin with each kind of instruction that must change when it is
// moved, and whose caller keeps values in registers that a call may usually change.
#include <stddef.h>

_Alignas(16) char arena[1 << 20];
size_t used;

// clang-format off
asm(
#ifdef WRITABLE
    ".pushsection .mixed, \"awx\", @progbits\n"
#else
    ".pushsection .text\n"
#endif
    "bump: mov used(%rip), %rax\n"
    "	lea 15(%rax, %rdi), %rdi\n"
    "	and $-16, %rdi\n"
    "	mov %rdi, used(%rip)\n"
    "	lea arena(%rip), %rdi\n"
    "	add %rdi, %rax\n"
    "	ret\n"
#define FUNCTION(name, code)                                                                 \
	".p2align 4\n.globl " #name "\n.type " #name ", @function\n" #name ": .cfi_startproc\n" \
	code "\n.cfi_endproc\n.size " #name ", . - " #name "\n"
    FUNCTION(mi_malloc, "jmp bump")
    FUNCTION(mi_zalloc, "call bump; ret")
    FUNCTION(mi_malloc_small, "cmpq $0, used(%rip); jne bump; xor %eax, %eax; ret")
    FUNCTION(mi_free, "test %rdi, %rdi; je 1f; nop; ret; 1: ud2")
#ifdef LOOPS
    FUNCTION(mi_new, "xor %eax, %eax; 1: inc %eax; cmp $3, %eax; jne 1b; jmp bump")
#endif
#ifdef COLD_PART
    "cold: inc %eax; jmp 2f\n"
    ".skip 200, 0xcc\n"
    FUNCTION(mi_new, "xor %eax, %eax; 2: cmp $3, %eax; jne cold; jmp bump")
#endif
#ifdef NEIGHBOUR
    FUNCTION(mi_new, "jmp 3f")
    "neighbour: nop; nop; nop; nop; mov $7, %eax; ret\n"
    "3: jmp bump\n"
#endif
    ".p2align 4\n.popsection\n");
// clang-format on

// It is no part of tcmalloc, and its last argument lies on the stack.
long tc_new(long a, long b, long c, long d, long e, long f, long g)
{
	return a + b + c + d + e + f + g;
}

void *mi_zalloc(size_t), *mi_malloc_small(size_t), mi_free(void *), *mi_new(size_t);
int neighbour(void);

int main(void)
{
	register long r11 asm("r11") = 11;
	long rcx = 12, size = 100;
	double vector = 1.5;
	char *first;
	asm volatile("call mi_malloc"
		     : "=a"(first), "+D"(size), "+r"(r11), "+c"(rcx), "+x"(vector)
		     :
		     : "memory");
	if (r11 != 11 || rcx != 12 || vector != 1.5)
		return 1;
	char *second = mi_zalloc(200), *third = mi_malloc_small(300);
	mi_free(second);
	__typeof__(tc_new) *volatile unrelated = tc_new;
	if (unrelated(1, 2, 3, 4, 5, 6, 7) != 28)
		return 2;
#ifdef COLD_PART
	if (mi_new(16) != third + 304)
		return 3;
#endif
#ifdef NEIGHBOUR
	if (neighbour() != 7)
		return 4;
#endif
	return first != arena || second != first + 112 || third != second + 208;
}
