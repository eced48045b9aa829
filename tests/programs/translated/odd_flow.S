// Control flow that compilers seldom make. r15 sums what happened, and is written out at the end.
// With an argument, the program then crashes in the middle of a block.
	.intel_syntax noprefix
	.set SCRATCH, 0x70000000000
	.set SAVED_RIP, 168

	.macro system number, a=0, b=0, c=0, d=0
	mov eax, \number
	mov rdi, \a
	mov rsi, \b
	mov rdx, \c
	mov r10, \d
	syscall
	.endm

	.macro note register
	lea r15, [r15 + r15 * 4]
	lea r15, [r15 + \register]
	.endm

	// The handler goes on at this label.
	.macro faulting instruction:vararg
	lea r14, [rip + 9f]
	inc r15
	\instruction
	add r15, 1000
9:	note r13
	.endm

	.data
action:	.quad handler, 0x04000004, restorer, 0
targets: .quad second, leaf
text:	.ascii "abcdefghijklmnop"
copy:	.zero 32

	.text
	.globl _start
_start:
	mov r12, [rsp]
	lea rbx, [rip + action]
	.irp number, 4, 5, 8, 10, 11
	system 13, \number, rbx, 0, 8
	.endr
	mov r8, -1
	xor r9d, r9d
	system 9, SCRATCH, 0x3000, 7, 0x32

	mov ecx, 3
1:	note rcx
	loop 1b
	jrcxz 2f
	ud2
2:	mov rcx, 0x100000002
3:	inc r15
	addr32 loop 3b
	mov ecx, 5
4:	cmp ecx, 2
	loopne 4b
	note rcx

	// Calls and returns that do not pair up.
	call 1f
1:	pop rax
	lea rax, [rip + 2f]
	push rax
	ret
2:	push 1
	push 2
	call pops_two
	call skips_a_byte
	.byte 0xcc
	call returns_twice_removed
	call [rip + targets + 8]
	lea rax, [rip + targets]
	mov ecx, 1
	call [rax + rcx * 8]
	mov rbx, rax
	system 158, 0x1002, rbx
	call fs:[8]
	jmp [rip + targets]

second:	// Into the middle of an instruction.
	xor ebx, ebx
1:	.byte 0xb8
2:	.byte 0xff, 0xc3, 0x90, 0x90
	cmp ebx, 2
	jb 2b
	.rept 70
	inc r15
	.endr

	// The red zone, the flags and the direction last across blocks.
	mov qword ptr [rsp - 8], 77
	stc
	std
	lea rax, [rip + 1f]
	jmp rax
1:	adc r15, [rsp - 8]
	lea rsi, [rip + text + 15]
	lea rdi, [rip + copy + 15]
	mov ecx, 16
	rep movsb
	cld
	rep stosq
	lea rsi, [rip + text]
	lea rdi, [rip + copy]
	mov byte ptr [rdi + 5], 0
	mov ecx, 16
	repe cmpsb
	note rcx

	// Code that changes itself: the next instruction, and then between calls.
	lea rsi, [rip + changing]
	mov rdi, SCRATCH + 0x1000 - 10
	mov rbx, rdi
	mov ecx, changing_end - changing
	rep movsb
	mov ebp, 3
1:	call rbx
	note rax
	dec ebp
	jnz 1b
	mov byte ptr [rbx], 0xb8
	mov word ptr [rbx + 5], 0x90c3
	mov ebp, 3
2:	system 10, SCRATCH, 0x2000, 3
	mov [rbx + 1], ebp
	system 10, SCRATCH, 0x2000, 5
	call rbx
	note rax
	dec ebp
	jnz 2b

	// Faults and traps, with and without the instruction completing.
	xor ecx, ecx
	faulting ud2
	faulting int3
	faulting div ecx
	faulting mov rax, [rcx]
	faulting call [rcx]
	faulting jmp rcx
	mov rbx, rsp
	faulting call rcx
	mov rsp, rbx
	system 10, SCRATCH + 0x2000, 0x1000, 3
	mov rax, SCRATCH + 0x2000
	faulting jmp rax
	mov rdi, SCRATCH + 0x3000 - 5
	mov ecx, 9
	faulting rep stosb
	note rcx
	system 39
	lea r14, [rip + 1f]
	mov rbx, rax
	system 62, rbx, 10
	ud2
1:	note r13

	push r15
	system 1, 1, rsp, 8
	cmp r12, 1
	je 1f
	mov qword ptr [rip + action], 0
	lea rbx, [rip + action]
	system 13, 11, rbx, 0, 8
	xor ecx, ecx
	add r15, 1
	mov [rcx], r15
	add r15, 2
1:	system 231, 3

pops_two:
	mov rax, [rsp + 8]
	note rax
	ret 16
skips_a_byte:
	inc qword ptr [rsp]
	rep ret
returns_twice_removed:
	call 1f
	ud2
1:	add rsp, 8
leaf:	inc r15
	ret

changing:
	inc byte ptr [rip + 1]
	mov eax, 40
	ret
changing_end:

handler:
	mov [rdx + SAVED_RIP], r14
	mov eax, [rsi + 8]
	shl eax, 8
	add rax, rdi
	mov [rdx + 40 + 5 * 8], rax // r13
	ret
restorer:
	mov eax, 15
	syscall

	.section .note.GNU-stack, "", @progbits
