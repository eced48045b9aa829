// A saved context may be resumed more than once, and by the second time a wrapper's frame is gone.
// So this one has none: its return address travels in r8, which the C library saves in the context.
	.text
	.p2align 4
	.globl swapcontext
	.type swapcontext, @function
swapcontext:
	.cfi_startproc
	endbr64
	sub $24, %rsp
	.cfi_adjust_cfa_offset 24
	mov %rdi, (%rsp)
	mov %rsi, 8(%rsp)
	lea 32(%rsp), %rdi
	call context_suspend_for_libc
	mov (%rsp), %rdi
	mov 8(%rsp), %rsi
	add $24, %rsp
	.cfi_adjust_cfa_offset -24
	test %rax, %rax
	jz context_swap
	pop %r8
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %r8
	call *%rax
	push %r8
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rip, -8
	mov %eax, %edi
	lea 8(%rsp), %rsi
	jmp context_resume
	.cfi_endproc
	.size swapcontext, . - swapcontext

	.section .note.GNU-stack, "", @progbits
