// What patched sleds call. Every register is kept; the flags are dead but before a conditional jump.
#include "ring.h"
#include "wire/trace_event.h"

#define SAVE(register) push register; .cfi_adjust_cfa_offset 8
#define RESTORE(register) pop register; .cfi_adjust_cfa_offset -8
#define FUNCTION(name) .p2align 5; .globl name; .hidden name; .type name, @function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

// `above` is the room between the saved registers and the return address, and the event's code lies
// `code_at` bytes behind that address.
.macro write_event above, code_at
	SAVE(%rax); SAVE(%rcx); SAVE(%rdx); SAVE(%rsi); SAVE(%rdi)
	mov thread_cursor@gottpoff(%rip), %rcx
	mov %fs:(%rcx), %rcx
	test %rcx, %rcx
	jz 2f
	mov 40 + \above(%rsp), %rax
	cmpl $0, \code_at(%rax) // the code of a trigger is negative
	js 2f
	mov CURSOR_HEAD(%rcx), %rax
	cmp CURSOR_LIMIT(%rcx), %rax
	jae 2f
	rdtsc
	mov $16, %esi
	xadd %rsi, CURSOR_HEAD(%rcx)
	mov CURSOR_MASK(%rcx), %edi
	and %esi, %edi
	add CURSOR_RING(%rcx), %rdi
	imul CURSOR_LAP_FACTOR(%rcx), %esi
	shr $LAP_SHIFT, %esi
	prefetchw PREFETCH_DISTANCE(%rdi)
	mov %eax, (%rdi)
	mov %edx, 4(%rdi)
	lea 48 + \above(%rsp), %rcx
	shr $TRACE_SP_SHIFT, %rcx
	mov %ecx, 8(%rdi)
	mov 40 + \above(%rsp), %rax
	or \code_at(%rax), %esi
	mov %esi, 12(%rdi)
1:	.cfi_remember_state
	RESTORE(%rdi); RESTORE(%rsi); RESTORE(%rdx); RESTORE(%rcx); RESTORE(%rax)
	.if \above
	popfq
	.cfi_adjust_cfa_offset -8
	.endif
	ret
2:	.cfi_restore_state
	mov 40 + \above(%rsp), %rax
	mov \code_at(%rax), %edi
	lea 48 + \above(%rsp), %rsi
	call write_event_slowly
	jmp 1b
.endm

	.text
FUNCTION(sled_hook)
	endbr64
	write_event 0, 1
END(sled_hook)

FUNCTION(sled_hook_keeping_flags)
	endbr64
	pushfq
	.cfi_adjust_cfa_offset 8
	write_event 8, 2
END(sled_hook_keeping_flags)

FUNCTION(write_event_slowly)
	SAVE(%r8); SAVE(%r9); SAVE(%r10); SAVE(%r11); SAVE(%rbp)
	.cfi_rel_offset %rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	and $-16, %rsp
	call ring_add_from_sled
	mov %rbp, %rsp
	.cfi_def_cfa_register %rsp
	RESTORE(%rbp)
	.cfi_restore %rbp
	RESTORE(%r11); RESTORE(%r10); RESTORE(%r9); RESTORE(%r8)
	ret
END(write_event_slowly)

FUNCTION(patched_example)
	endbr64
	call *sled_hook_address(%rip)
	test $0x100, %eax
	call *sled_hook_address(%rip)
	ret
	.long 0
END(patched_example)

	.section .data.rel.ro, "aw"
	.p2align 3
sled_hook_address:
	.quad sled_hook

	.section .note.GNU-stack, "", @progbits
