// See self_test.c.
	.text
	.globl add_atomically, answer_one, answer_two
	.type add_atomically, @function
add_atomically:
	mov x2, 0
1:	add x2, x2, 1
	ldaxr x3, [x0]
	add x3, x3, 1
	stlxr w4, x3, [x0]
	cbnz w4, 1b
	subs x1, x1, 1
	b.ne 1b
	mov x0, x2
	ret
	.size add_atomically, . - add_atomically

	.section .rodata
	.balign 4
answer_one:
	mov x0, 1
	ret
answer_two:
	mov x0, 2
	ret
	.section .note.GNU-stack, "", @progbits
