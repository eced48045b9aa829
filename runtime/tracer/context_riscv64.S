// A saved context may be resumed more than once, and by the second time a wrapper's frame is gone.
// So this one has none. Its return address travels in the context's a2, which the C library loads
// for the sake of makecontext() but never saves; and in t6, for a call that fails.
#define CONTEXT_A2 272

	.text
	.p2align 2
	.globl swapcontext
	.type swapcontext, @function
swapcontext:
	.cfi_startproc
	addi sp, sp, -32
	.cfi_adjust_cfa_offset 32
	sd a0, 0(sp)
	sd a1, 8(sp)
	sd ra, 16(sp)
	.cfi_rel_offset ra, 16
	addi a0, sp, 32
	call context_suspend_for_libc
	mv t2, a0
	ld a0, 0(sp)
	ld a1, 8(sp)
	ld ra, 16(sp)
	.cfi_restore ra
	addi sp, sp, 32
	.cfi_adjust_cfa_offset -32
	bnez t2, 1f
	tail context_swap
1:	sd ra, CONTEXT_A2(a0)
	mv t6, ra
	.cfi_register ra, t6
	jalr t2
	mv ra, t6
	bnez a0, 2f
	mv ra, a2
2:	.cfi_restore ra
	mv a1, sp
	tail context_resume
	.cfi_endproc
	.size swapcontext, . - swapcontext

	.section .note.GNU-stack, "", @progbits
