// A saved context may be resumed more than once, and by the second time a wrapper's frame is gone.
// So this one has none. Its return address travels in the context's x2, which the C library loads
// for the sake of makecontext() but never saves; and in x15, for a call that fails.
#define CONTEXT_X2 200

	.text
	.p2align 4
	.globl swapcontext
	.type swapcontext, %function
swapcontext:
	.cfi_startproc
	hint 34 // bti c
	stp x0, x1, [sp, -32]!
	.cfi_adjust_cfa_offset 32
	str x30, [sp, 16]
	.cfi_rel_offset x30, 16
	add x0, sp, 32
	bl context_suspend_for_libc
	mov x16, x0
	ldr x30, [sp, 16]
	.cfi_restore x30
	ldp x0, x1, [sp], 32
	.cfi_adjust_cfa_offset -32
	cbnz x16, 1f
	b context_swap
1:	str x30, [x0, CONTEXT_X2]
	mov x15, x30
	.cfi_register x30, x15
	blr x16
	hint 36 // bti j: older versions come back with a jump
	cmp w0, 0
	csel x30, x2, x15, eq
	.cfi_restore x30
	mov x1, sp
	b context_resume
	.cfi_endproc
	.size swapcontext, . - swapcontext

	.section .note.GNU-stack, "", %progbits
