// Does each thing that a tool can hook, a known number of times. Its data is linked at 0x600000.
	.intel_syntax noprefix
	.macro function name
	.type \name, @function
\name:
	.endm

	.text
	.globl _start
	function _start
	mov esp, 0x608000
	mov r12d, 10
1:	call outer
	dec r12d
	jnz 1b

	lea r9, [rip + buffer]
	mov r10d, 7
2:	add [r9 + r10 * 4 + 0x100], r10d
	dec r10d
	jnz 2b

	lea rdi, [r9 + 0x200]
	mov ecx, 5
	rep stosb

	mov eax, 13 // rt_sigaction
	mov edi, 11
	lea rsi, [rip + action]
	xor edx, edx
	mov r10d, 8
	syscall
	nop
	mov byte ptr [rdx + 16], 0 // it faults
	nop
	ud2
	.size _start, . - _start

	function outer
	push rbx
	jmp inner
	.size outer, . - outer

	function inner
	mov ax, [rip + buffer + 6]
	pop rbx
	ret
	.size inner, . - inner

	function handler
	mov eax, 231 // exit_group
	xor edi, edi
	syscall
	.size handler, . - handler

	.data
buffer:	.zero 0x8000
action:	.quad handler, 0x04000000, handler, 0
	.section .note.GNU-stack, "", @progbits
