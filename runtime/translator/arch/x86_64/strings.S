// The string functions that the compiler and Zydis call. In C, the compiler would turn each back
// into a call of itself.
	.intel_syntax noprefix
	.text
	.globl memcpy, memmove, memset, memcmp, strlen, strcmp

memmove:
	mov rax, rdi
	sub rax, rsi
	cmp rax, rdx
	jae memcpy
1:	cmp rdx, 8
	jb 2f
	sub rdx, 8
	mov rax, [rsi + rdx]
	mov [rdi + rdx], rax
	jmp 1b
2:	sub rdx, 1
	jb 3f
	mov al, [rsi + rdx]
	mov [rdi + rdx], al
	jmp 2b
3:	mov rax, rdi
	ret

memcpy:
	mov rax, rdi
	mov rcx, rdx
	rep movsb
	ret

memset:
	mov rcx, rdx
	mov rdx, rdi
	mov eax, esi
	rep stosb
	mov rax, rdx
	ret

memcmp:
	xor eax, eax
1:	sub rdx, 1
	jb 2f
	movzx eax, byte ptr [rdi]
	movzx ecx, byte ptr [rsi]
	inc rdi
	inc rsi
	sub eax, ecx
	jz 1b
2:	ret

strlen:
	mov rax, -1
1:	inc rax
	cmp byte ptr [rdi + rax], 0
	jne 1b
	ret

strcmp:
	movzx eax, byte ptr [rdi]
	movzx ecx, byte ptr [rsi]
	inc rdi
	inc rsi
	sub eax, ecx
	jnz 1f
	test ecx, ecx
	jnz strcmp
1:	ret
