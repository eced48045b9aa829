// See self_test.c.
	.text
	.globl add_atomically, answer_one, answer_two
	.type add_atomically, @function
add_atomically:
	li a2, 0
1:	addi a2, a2, 1
	lr.d.aq a3, (a0)
	addi a3, a3, 1
	sc.d.rl a4, a3, (a0)
	bnez a4, 1b
	addi a1, a1, -1
	bnez a1, 1b
	mv a0, a2
	ret
	.size add_atomically, . - add_atomically

	.section .rodata
	.balign 4
	.option norvc
answer_one:
	li a0, 1
	ret
answer_two:
	li a0, 2
	ret
	.section .note.GNU-stack, "", @progbits
