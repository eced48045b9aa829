// What patched sleds call. The sled has saved x16 and the link register; this keeps all else.

#define FUNCTION(name) .p2align 4; .globl name; .hidden name; .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name
#define FRAME 160

	.text
FUNCTION(sled_hook)
	// The function's unwind data does not know of the sled's push, so a walk from here steps over
	// the function: its caller's address is the saved link register.
	.cfi_def_cfa sp, 16
	.cfi_offset x30, -8
	hint 34 // bti c
	stp x0, x1, [sp, -FRAME]!
	.cfi_adjust_cfa_offset FRAME
	stp x2, x3, [sp, 16]
	stp x4, x5, [sp, 32]
	stp x6, x7, [sp, 48]
	stp x8, x9, [sp, 64]
	stp x10, x11, [sp, 80]
	stp x12, x13, [sp, 96]
	stp x14, x15, [sp, 112]
	stp x17, x18, [sp, 128]
	mrs x16, nzcv
	stp x16, x30, [sp, 144]
	ldr w0, [x30, 4]
	add x1, sp, FRAME + 16
	bl ring_add_from_sled
	ldp x16, x30, [sp, 144]
	msr nzcv, x16
	ldp x17, x18, [sp, 128]
	ldp x14, x15, [sp, 112]
	ldp x12, x13, [sp, 96]
	ldp x10, x11, [sp, 80]
	ldp x8, x9, [sp, 64]
	ldp x6, x7, [sp, 48]
	ldp x4, x5, [sp, 32]
	ldp x2, x3, [sp, 16]
	ldp x0, x1, [sp], FRAME
	.cfi_adjust_cfa_offset -FRAME
	ret
END(sled_hook)

FUNCTION(patched_example)
	hint 34
	.rept 2
	stp x16, x30, [sp, -16]!
	adr x16, sled_hook
	blr x16
	b 1f
	.long 0
1:	ldp x16, x30, [sp], 16
	.endr
	ret
END(patched_example)

	.section .note.GNU-stack, "", %progbits
