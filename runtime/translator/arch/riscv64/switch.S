#include <sys/syscall.h>

#include "translator/arch/risc/layout.h"

	.option arch, +v
	.text
	.globl _start, leave_cache, run_thread, resume_start, resume_end
	.globl program_call, program_call_start, program_call_instruction, program_call_restart
	.globl clone_thread, free_stack_and_exit, return_from_signal, return_through_frame
	.globl vectors_save, vectors_restore, vector_length, floats_save, floats_restore

	// The program's gp, tp, t2 and t4 to t6 stay in their places.
	.macro each_register move
	.irp n, 1,2,5,6,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28
	\move x\n, THREAD_REGISTERS + 8 * \n(gp)
	.endr
	\move t4, THREAD_TARGET(gp)
	\move tp, THREAD_TOP(gp)
	\move t2, THREAD_NOW(gp)
	.endm

_start:
	mv a0, sp
	call start

leave_cache:
	sd t5, THREAD_ADDRESS(gp)
	// A step comes in here, four bytes on.
	sd t6, THREAD_VALUE(gp)
	each_register sd
	ld sp, THREAD_OWN_STACK(gp)
	mv a0, gp
	call vectors_leave_cache
run_thread:
	ld sp, THREAD_OWN_STACK(gp)
	mv a0, gp
	call dispatch
	sd a0, THREAD_RESUME_AT(gp)
	mv a0, gp
	call vectors_enter_cache
resume_start:
	lw a0, THREAD_PENDING(gp)
	bnez a0, 2f
1:	each_register ld
	ld t5, THREAD_ADDRESS(gp)
	ld t6, THREAD_RESUME_AT(gp)
	jr t6
	// It counts as stopped where it was about to go.
2:	lbu a0, THREAD_IS_STEPPING(gp)
	bnez a0, 1b
	ld a0, THREAD_RESUME_AT(gp)
	sd a0, THREAD_STOPPED_AT(gp)
resume_end:
	j run_thread

	// If the process detaches during the call, the kernel may run a handler of the program's here,
	// which needs its own gp and tp.
program_call:
	mv t1, gp
	ld tp, THREAD_REGISTERS + 8 * 4(t1)
	ld gp, THREAD_REGISTERS + 8 * 3(t1)
	mv a7, a0
	ld a0, 0(a1)
	ld a2, 16(a1)
	ld a3, 24(a1)
	ld a4, 32(a1)
	ld a5, 40(a1)
	ld a1, 8(a1)
program_call_start:
	lw t0, THREAD_PENDING(t1)
	bnez t0, program_call_restart
program_call_instruction:
	ecall
	mv gp, t1
	ret
program_call_restart:
	mv gp, t1
	li a0, RESULT_RESTART
	ret

clone_thread:
	li a7, SYS_clone
	ecall
	beqz a0, 1f
	ret
1:	mv a0, a5
	call begin_clone

free_stack_and_exit:
	fence rw, w
	sb zero, 0(a0)
	mv a7, a1
	mv a0, a2
	ecall

return_through_frame:
	mv sp, a0
	// The vdso has the same two instructions.
return_from_signal:
	li a7, SYS_rt_sigreturn
	ecall

	// For a struct vector_state. Whole registers are moved, but only from vstart on.
	.macro each_vector move
	csrw vstart, zero
	vsetvli t0, zero, e8, m8, ta, ma
	addi a1, a0, 48
	.irp n, 0,8,16,24
	\move v\n, (a1)
	add a1, a1, t0
	.endr
	.endm

vectors_save:
	.set .Loffset, 0
	.irp name, vstart, vl, vtype, vcsr, vlenb
	csrr t0, \name
	sd t0, .Loffset(a0)
	.set .Loffset, .Loffset + 8
	.endr
	each_vector vse8.v
	ret

vectors_restore:
	each_vector vle8.v
	ld t0, 8(a0)
	ld t1, 16(a0)
	vsetvl zero, t0, t1
	ld t0, 24(a0)
	csrw vcsr, t0
	ld t0, 0(a0)
	csrw vstart, t0
	ret

vector_length:
	csrr a0, vlenb
	ret

	// For a struct float_state.
	.macro each_float move
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\move f\n, 8 * \n(a0)
	.endr
	.endm

floats_save:
	each_float fsd
	frcsr t0
	sw t0, 256(a0)
	ret

floats_restore:
	each_float fld
	lw t0, 256(a0)
	fscsr t0
	ret
