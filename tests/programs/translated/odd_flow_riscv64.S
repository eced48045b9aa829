// Each kind of branch and of address, with each register. It pushes what it sees on a stack of its
// own, prints that, and exits with 3. With an argument, it crashes in the middle of a block.
	.option norelax
#define ALL 1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31

.macro show register
	addi sp, sp, -8
	sd \register, (sp)
.endm

.macro system number
	li a7, \number
	ecall
.endm

.macro show_all
	.irp n, ALL
	show x\n
	.endr
.endm

.macro reserved value, status, base
	lla \base, cell
	.irp size, w, d, w.aq, d.aqrl
1:	lr.\size \value, (\base)
	j 2f
2:	add \value, \value, \base
	sc.\size \status, \value, (\base)
	bnez \status, 1b
	show \value
	.endr
	// This store fails, since the last one took the reservation.
	sc.d \status, zero, (\base)
	snez \status, \status
	show \status
	// Results that go nowhere, or overwrite an operand.
	lr.d zero, (\base)
	sc.d zero, \base, (\base)
	lr.d \value, (\base)
	sc.d \value, \value, (\base)
	show \value
	lr.w \base, (\base)
	show \base
.endm

.macro with_each_register
	.irp n, ALL
	auipc x\n, 0
	show x\n
	auipc x\n, 0x80000
	show x\n
	auipc x\n, 0x7ffff
	show x\n
	ld x\n, literal
	show x\n
	// Each of these is taken once, and once not.
	.irp round, 0, 1
	.irp test, beqz, bnez, bltz, bgez
	\test x\n, 1f
	nop
1:
	.endr
	bltu zero, x\n, 1f
	nop
1:	bgeu zero, x\n, 1f
	nop
1:	li x\n, 0
	.endr
	lla x\n, 1f
	jr x\n
	unimp
	// The lowest bit of a target is ignored.
1:	lla x\n, 1f + 2047
	jalr zero, -2046(x\n)
	unimp
1:	lla x\n, callee
	jalr x\n
	show ra
	jal x\n, 1f
	unimp
1:	show x\n
	// The link overwrites the base.
	lla x\n, 1f
	jalr x\n, x\n
	unimp
1:	show x\n
	jump 1f, x\n
	unimp
1:	show x\n
	li x\n, 3
1:	addi x\n, x\n, -1
	bnez x\n, 1b
	li x\n, 200 + \n
	.endr
	show_all
.endm

	.text
	.globl _start
_start:
	ld a0, (sp)
	sd a0, word_count, a1
	lla sp, stack_end
	.irp n, ALL
	li x\n, 100 + \n
	.endr
	with_each_register
	.option push
	.option norvc
	with_each_register
	.option pop

	// Both operands of a branch may be registers that a translator takes for itself.
	.irp test, beq, bne, blt, bge, bltu, bgeu
	\test s10, s11, 1f
	addi s9, s9, 1
1:	\test s11, s10, 1f
	addi s9, s9, 2
1:
	.endr
	system 124 // sched_yield
	show_all

	reserved a0, a1, a2
	reserved s11, s10, s9
	reserved s10, t0, s11
	reserved gp, s11, s10
	reserved ra, tp, t6

	// t0 as the link register, and two coroutines that swap through both link registers.
	jal t0, millicode
	call t0, millicode
	call callee
	li a0, 3
	jal t0, 2f
1:	addi a0, a0, -1
	jalr t0, ra
	bnez a0, 1b
	j 3f
2:	jalr ra, t0
	j 2b
3:	show_all

	// A branch to the second half of a pair, and one into the middle of an instruction.
	li a0, 2
1:	auipc t1, %pcrel_hi(3f)
2:	jalr zero, %pcrel_lo(1b)(t1)
3:	addi a0, a0, -1
	bnez a0, 2b
	li a0, 2
1:	.insn 0x157d05b7 // lui a1, 0x157d0, whose second half is c.addi a0, -1
	bnez a0, 1b + 2
	show a1

	// An instruction that lies across two pages.
	j 1f
	.balign 4096
	.skip 4094
1:	xori s11, s10, 0x555
	show s11

	// A call that only takes its own address, one that returns past a word, and a very long block.
	jal 1f
1:	show ra
	jal skips_a_word
	.word 0
	.rept 700
	add s11, s11, s10
	.endr
	show s11

	lla a2, stack_end
	sub a2, a2, sp
	mv a1, sp
	li a0, 1
	system 64 // write
	ld a0, word_count
	addi a0, a0, -2
	lla s11, cell
	and s11, s11, a0
	ld a1, (s11)
	li a0, 3
	system 93 // exit

callee:
	ret
millicode:
	jr t0
skips_a_word:
	jalr zero, 4(ra)
	.balign 8
literal:
	.quad 0x8877665584332211

	.data
	.balign 8
cell:	.quad 0x1111111182222222
word_count:
	.quad 0
	.zero 16384
stack_end:
	.section .note.GNU-stack, "", @progbits
