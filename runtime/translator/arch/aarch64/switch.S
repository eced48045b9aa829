#include <sys/syscall.h>

#include "translator/arch/risc/layout.h"

	.arch_extension sve
	.text
	.globl _start, leave_cache, run_thread, resume_start, resume_end
	.globl program_call, program_call_start, program_call_instruction, program_call_restart
	.globl clone_thread, free_stack_and_exit, return_from_signal, return_through_frame
	.globl vectors_save, vectors_restore, vector_length, floats_save, floats_restore

	// The program's x13 to x18 stay in their places. It changes x17.
	.macro each_register one, two
	add x17, x18, #THREAD_REGISTERS
	\two x0, x1, [x17, #0]
	\two x2, x3, [x17, #16]
	\two x4, x5, [x17, #32]
	\two x6, x7, [x17, #48]
	\two x8, x9, [x17, #64]
	\two x10, x11, [x17, #80]
	\one x12, [x17, #96]
	\two x19, x20, [x17, #152]
	\two x21, x22, [x17, #168]
	\two x23, x24, [x17, #184]
	\two x25, x26, [x17, #200]
	\two x27, x28, [x17, #216]
	\two x29, x30, [x17, #232]
	\one x13, [x18, #THREAD_TARGET]
	\one x14, [x18, #THREAD_TOP]
	\one x15, [x18, #THREAD_NOW]
	.endm

#define THREAD_STACK_POINTER (THREAD_REGISTERS + 31 * 8)

_start:
	mov x0, sp
	bl start

leave_cache:
	str x16, [x18, #THREAD_ADDRESS]
	// A step comes in here.
	str x17, [x18, #THREAD_VALUE]
	each_register str, stp
	mov x0, sp
	str x0, [x18, #THREAD_STACK_POINTER]
	mrs x0, nzcv
	str x0, [x18, #THREAD_FLAGS]
	ldr x0, [x18, #THREAD_OWN_STACK]
	mov sp, x0
	mov x0, x18
	bl vectors_leave_cache
run_thread:
	ldr x0, [x18, #THREAD_OWN_STACK]
	mov sp, x0
	mov x0, x18
	bl dispatch
	str x0, [x18, #THREAD_RESUME_AT]
	mov x0, x18
	bl vectors_enter_cache
	// Another core may have written the code that this one is about to run.
	isb
resume_start:
	ldr w0, [x18, #THREAD_PENDING]
	cbnz w0, 2f
1:	ldr x0, [x18, #THREAD_FLAGS]
	msr nzcv, x0
	ldr x0, [x18, #THREAD_STACK_POINTER]
	mov sp, x0
	each_register ldr, ldp
	ldr x16, [x18, #THREAD_ADDRESS]
	ldr x17, [x18, #THREAD_RESUME_AT]
	br x17
	// It counts as stopped where it was about to go.
2:	ldrb w0, [x18, #THREAD_IS_STEPPING]
	cbnz w0, 1b
	ldr x0, [x18, #THREAD_RESUME_AT]
	str x0, [x18, #THREAD_STOPPED_AT]
resume_end:
	b run_thread

program_call:
	mov x8, x0
	ldp x4, x5, [x1, #32]
	ldp x2, x3, [x1, #16]
	ldp x0, x1, [x1]
program_call_start:
	ldr w9, [x18, #THREAD_PENDING]
	cbnz w9, program_call_restart
program_call_instruction:
	svc 0
	ret
program_call_restart:
	mov x0, #RESULT_RESTART
	ret

clone_thread:
	mov x8, #SYS_clone
	svc 0
	cbz x0, 1f
	ret
1:	mov x0, x5
	bl begin_clone

free_stack_and_exit:
	stlrb wzr, [x0]
	mov x8, x1
	mov x0, x2
	svc 0

return_through_frame:
	mov sp, x0
	// The vdso has the same two instructions.
return_from_signal:
	mov x8, #SYS_rt_sigreturn
	svc 0

	// As in a signal frame: Z0 to Z31, P0 to P15, and FFR.
	.macro each_vector move
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\move z\n, [x0, #\n, mul vl]
	.endr
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\move p\n, [x1, #\n, mul vl]
	.endr
	.endm

	.macro find_predicates
	addvl x1, x0, #16
	addvl x1, x1, #16
	.endm

vectors_save:
	find_predicates
	each_vector str
	rdffr p0.b
	str p0, [x1, #16, mul vl]
	ret

vectors_restore:
	find_predicates
	ldr p0, [x1, #16, mul vl]
	wrffr p0.b
	each_vector ldr
	ret

vector_length:
	rdvl x0, #1
	ret

	// For a struct fpsimd_context.
	.macro each_float move
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\move q\n, [x0, #16 + 16 * \n]
	.endr
	.endm

floats_save:
	each_float str
	mrs x1, fpsr
	mrs x2, fpcr
	stp w1, w2, [x0, #8]
	ret

floats_restore:
	each_float ldr
	ldp w1, w2, [x0, #8]
	msr fpsr, x1
	msr fpcr, x2
	ret
