// void call_on_stack(void *argument, void (*function)(void *), void *top)
//
// The caller's frame is given by an expression, as that tells unwinders to expect another stack.
	.text
	.globl call_on_stack
	.hidden call_on_stack
	.type call_on_stack, %function
call_on_stack:
	.cfi_startproc
#if defined(__x86_64__)
	endbr64
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	mov %rsp, %rbp
	.cfi_escape 0x0f, 2, 0x76, 16 // DW_CFA_def_cfa_expression: DW_OP_breg6 16
	mov %rdx, %rsp
	call *%rsi
	leave
	.cfi_def_cfa rsp, 8
	ret
#elif defined(__aarch64__)
	stp x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov x29, sp
	.cfi_escape 0x0f, 2, 0x8d, 16 // DW_CFA_def_cfa_expression: DW_OP_breg29 16
	mov sp, x2
	blr x1
	mov sp, x29
	ldp x29, x30, [sp], 16
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
#else
	addi sp, sp, -16
	.cfi_def_cfa_offset 16
	sd s0, 0(sp)
	sd ra, 8(sp)
	.cfi_offset s0, -16
	.cfi_offset ra, -8
	mv s0, sp
	.cfi_escape 0x0f, 2, 0x78, 16 // DW_CFA_def_cfa_expression: DW_OP_breg8 16
	mv sp, a2
	jalr a1
	mv sp, s0
	.cfi_def_cfa sp, 16
	ld s0, 0(sp)
	ld ra, 8(sp)
	addi sp, sp, 16
	.cfi_def_cfa_offset 0
	.cfi_restore s0
	.cfi_restore ra
	ret
#endif
	.cfi_endproc
	.size call_on_stack, . - call_on_stack
