// Calls through x86-64 assembly that has no unwind data. The argument names the function, which
// spins by itself and then calls burn(). Every true stack is main, caller, that function.
#include <string.h>
#include <sys/mman.h>

#include "work.h"

#ifdef __x86_64__
typedef void assembly(uint64_t rounds, void (*callee)(uint64_t));
assembly saves_registers, holds_stale_address, jumps_by_table, probes_stack, forges_return;

__asm__(".macro function name\n"
	".type \\name, @function\n"
	"\\name:\n"
	".endm\n"
	".macro work\n"
	"mov %rdi, %rax\n"
	"9: imul %rax, %rdx; dec %rax; jnz 9b\n"
	"call *%rsi\n"
	".endm\n"
	".text\n"

	// As GMP does, it uses the frame pointer for data.
	"function saves_registers\n"
	"push %rbx; push %rbp; sub $24, %rsp; mov %r12, 8(%rsp)\n"
	"xor %ebx, %ebx; mov %rsp, %rbp; xor %r12d, %r12d; add $8, %rbp\n"
	"work\n"
	"mov 8(%rsp), %r12; add $24, %rsp; pop %rbp; pop %rbx; ret\n"
	".size saves_registers, . - saves_registers\n"

	// A search of the stack would take the copy for its return address.
	"function holds_stale_address\n"
	"lea 1f(%rip), %rax; push %rax\n"
	"work\n"
	"pop %rax; ret\n"
	".size holds_stale_address, . - holds_stale_address\n"
	"function never_called\n"
	"call holds_stale_address\n"
	"1: ret\n"
	".size never_called, . - never_called\n"

	// Only the way from its start tells the size of its frame.
	"function jumps_by_table\n"
	"push %rbx; sub $32, %rsp; lea 1f(%rip), %rbx\n"
	"work\n"
	"jmp *%rbx\n"
	"1: add $32, %rsp; pop %rbx; ret\n"
	".size jumps_by_table, . - jumps_by_table\n"

	// One turn of its first loop would give a frame that is too small, with a decoy on top.
	"function probes_stack\n"
	"lea 2f(%rip), %rax; mov $5, %ecx\n"
	"1: push %rax; dec %ecx; jnz 1b\n"
	"work\n"
	"lea 3f(%rip), %rax; jmp *%rax\n"
	"3: add $40, %rsp; ret\n"
	".size probes_stack, . - probes_stack\n"
	"function decoy\n"
	"call probes_stack\n"
	"2: ret\n"
	".size decoy, . - decoy\n"

	// The address that its helper returns to follows no call.
	"function forges_return\n"
	"push %rax; lea landing(%rip), %rax; push %rax; jmp helper\n"
	".size forges_return, . - forges_return\n"
	"function helper\n"
	"push %rax\n"
	"work\n"
	"pop %rax; ret\n"
	".size helper, . - helper\n"
	"function bystander\n"
	".fill 8, 1, 0x90\n"
	"landing: pop %rax; ret\n"
	".size bystander, . - bystander\n");

// Code without a file and without a frame pointer, as Python's -X perf makes for each function.
static assembly *make_trampoline(void)
{
	// sub $8, %rsp; call *%rsi; add $8, %rsp; ret
	static const char code[] = "\x48\x83\xec\x08\xff\xd6\x48\x83\xc4\x08\xc3";
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
	return (assembly *)page;
}

KEEP static void caller(assembly *function)
{
	for (long end = thread_cpu_ms() + 200; thread_cpu_ms() < end;)
		function(500000, burn);
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		assembly *function;
	} functions[] = {
		{ "saves_registers", saves_registers },
		{ "holds_stale_address", holds_stale_address },
		{ "jumps_by_table", jumps_by_table },
		{ "probes_stack", probes_stack },
		{ "forges_return", forges_return },
	};
	assembly *chosen = NULL;
	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
		if (count > 1 && !strcmp(words[1], functions[i].name))
			chosen = functions[i].function;
	caller(chosen ? chosen : make_trampoline());
	return 0;
}
#endif
