// Where the patched entry point of an allocator leads, with the address of its struct stub pushed.
// Every register reaches the allocator and comes back from it unchanged, since a compiler that has
// seen the allocator's code may keep values in registers that a call could otherwise change.

// These two give the start of a struct allocator_call.
.macro save_registers
	mov %rax, 0(%rsp)
	mov %rdi, 8(%rsp)
	mov %rsi, 16(%rsp)
	mov %rdx, 24(%rsp)
	mov %rcx, 32(%rsp)
	mov %r8, 40(%rsp)
	mov %r9, 48(%rsp)
	mov %r10, 56(%rsp)
	mov %r11, 64(%rsp)
.endm

.macro restore_registers
	mov 0(%rsp), %rax
	mov 8(%rsp), %rdi
	mov 16(%rsp), %rsi
	mov 24(%rsp), %rdx
	mov 32(%rsp), %rcx
	mov 40(%rsp), %r8
	mov 48(%rsp), %r9
	mov 56(%rsp), %r10
	mov 64(%rsp), %r11
.endm

	.text
	.globl detour_hook
	.hidden detour_hook
	.type detour_hook, @function
detour_hook:
	.cfi_startproc
	.cfi_personality 0x1b, detour_unwound // the address is relative, in 4 bytes
	.cfi_def_cfa_offset 16
	push %rbp
	.cfi_def_cfa_offset 24
	.cfi_offset %rbp, -24
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	sub $144, %rsp
	and $-16, %rsp
	save_registers
	mov %rsp, %rdi
	mov 8(%rbp), %rsi
	call detour_entered
	test %al, %al
	restore_registers
	jz 1f
	call *8(%rbp)
	save_registers
	mov %rsp, %rdi
	mov %rbp, %rsi
	call detour_returned
	restore_registers
	.cfi_remember_state
	leave
	.cfi_def_cfa %rsp, 16
	.cfi_restore %rbp
	add $8, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_restore_state
1:	leave
	.cfi_def_cfa %rsp, 16
	.cfi_restore %rbp
	add $8, %rsp
	.cfi_def_cfa_offset 8
	jmp *-8(%rsp) // no signal handler writes so close below the stack
	.cfi_endproc
	.size detour_hook, . - detour_hook

	.section .note.GNU-stack, "", @progbits
