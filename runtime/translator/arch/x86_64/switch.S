#include <sys/syscall.h>

#include "translator/arch/x86_64/layout.h"

	.intel_syntax noprefix
	.text
	.globl _start, leave_cache, run_thread, resume_start, resume_end
	.globl program_call, program_call_start, program_call_instruction, program_call_restart
	.globl clone_thread, free_stack_and_exit, return_from_signal, run_natively

	.macro each_register move
	.set .Loffset, THREAD_REGISTERS
	.irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9
	\move \name
	.set .Loffset, .Loffset + 8
	.endr
	// The program's r10 and r11 stay in their places.
	.set .Loffset, .Loffset + 16
	.irp name, r12, r13, r14, r15
	\move \name
	.set .Loffset, .Loffset + 8
	.endr
	.set .Loffset, THREAD_TOP
	\move r10
	.set .Loffset, THREAD_NOW
	\move r11
	.endm

	.macro save name
	mov gs:[.Loffset], \name
	.endm

	.macro restore name
	mov \name, gs:[.Loffset]
	.endm

_start:
	mov rdi, rsp
	and rsp, -16
	call start

leave_cache:
	each_register save
	mov rsp, gs:[THREAD_OWN_STACK]
	pushfq
	pop rax
	mov gs:[THREAD_FLAGS], rax
	test eax, ALIGNMENT_FLAG | DIRECTION_FLAG
	jz run_thread
	push 0
	popfq
run_thread:
	mov rsp, gs:[THREAD_OWN_STACK]
	mov rdi, gs:[THREAD_SELF]
	call dispatch
	mov gs:[THREAD_RESUME_AT], rax
resume_start:
	mov rsp, gs:[THREAD_OWN_STACK]
	cmp dword ptr gs:[THREAD_PENDING], 0
	jne 2f
1:	push qword ptr gs:[THREAD_FLAGS]
	popfq
	each_register restore
	jmp qword ptr gs:[THREAD_RESUME_AT]
	// It counts as stopped where it was about to go.
2:	cmp byte ptr gs:[THREAD_IS_STEPPING], 0
	jne 1b
	mov rax, gs:[THREAD_RESUME_AT]
	mov gs:[THREAD_STOPPED_AT], rax
resume_end:
	jmp run_thread

program_call:
	mov rax, rdi
	mov rdi, [rsi]
	mov rdx, [rsi + 16]
	mov r10, [rsi + 24]
	mov r8, [rsi + 32]
	mov r9, [rsi + 40]
	mov rsi, [rsi + 8]
program_call_start:
	cmp dword ptr gs:[THREAD_PENDING], 0
	jne program_call_restart
program_call_instruction:
	syscall
	ret
program_call_restart:
	mov rax, RESULT_RESTART
	ret

clone_thread:
	mov r10, rcx
	mov eax, SYS_clone
	syscall
	test rax, rax
	jz 1f
	ret
1:	mov rdi, r9
	call begin_clone

free_stack_and_exit:
	mov byte ptr [rdi], 0
	mov rax, rsi
	mov rdi, rdx
	syscall

run_natively:
	mov rsp, rdi
	// iretq sets rsp, so its place among the registers is popped into the next one.
	.irp name, rax, rcx, rdx, rbx, rbp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	pop \name
	.endr
	iretq

return_from_signal:
	mov eax, SYS_rt_sigreturn
	syscall
