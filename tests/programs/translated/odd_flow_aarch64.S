// Each kind of branch and of address, with each register. It pushes what it sees on a stack of its
// own, prints that, and exits with 3. With an argument, it crashes in the middle of a block.
	.arch armv8.5-a
#define ALL 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30

.macro show first, second=xzr
	stp \first, \second, [sp, -16]!
.endm

.macro system number
	mov x8, \number
	svc 0
.endm

.macro show_all
	.irp n, ALL
	show x\n
	.endr
.endm

.macro words_and_pairs value, other, status, base
1:	ldxr \value, [\base]
	b 2f
2:	add \value, \value, \other
	stxr \status, \value, [\base]
	cbnz \status, 1b
1:	ldaxp \value, \other, [\base]
	stlxp \status, \other, \value, [\base]
	cbnz \status, 1b
.endm

.macro exclusives value, other, status, base
	adr x\base, cell
	mov x\other, 77
	.irp size, b, h
1:	ldaxr\size w\value, [x\base]
	add w\value, w\value, 200
	stlxr\size w\status, w\value, [x\base]
	cbnz w\status, 1b
	.endr
	words_and_pairs w\value, w\other, w\status, x\base
	show x\value, x\other
	words_and_pairs x\value, x\other, w\status, x\base
	show x\value, x\other
	// These stores fail: after another store of the kind, and after CLREX.
	stxr w\status, xzr, [x\base]
	show x\status
	ldxr x\value, [x\base]
	clrex
	stxr w\status, xzr, [x\base]
	show x\status, x\value
	// The load overwrites its own base.
	ldxr x\base, [x\base]
	clrex
	show x\base
.endm

	.text
	.globl _start
_start:
	ldr x0, [sp]
	adr x1, word_count
	str x0, [x1]
	adr x0, stack_end
	mov sp, x0
	.irp n, ALL
	mov x\n, 100 + \n
	.endr

	.irp n, ALL
	adr x\n, .
	show x\n
	adrp x\n, cell
	show x\n
	ldr w\n, literal
	show x\n
	ldrsw x\n, literal
	show x\n
	ldr q\n, literal
	ldr s\n, literal + 4
	ldr d\n, literal + 8
	fmov x\n, d\n
	show x\n
	ldr x\n, literal
	// Each of these is taken once, and once not.
	.irp round, 0, 1
	cbz x\n, 1f
	nop
1:	cbnz w\n, 1f
	nop
1:	tbz x\n, 63, 1f
	nop
1:	tbnz w\n, 0, 1f
	nop
1:	mov x\n, 0
	.endr
	adr x\n, 1f
	br x\n
	udf 0
1:	adr x\n, callee
	blr x\n
	show x\n, x30
	// A return that no call precedes.
	adr x\n, 1f
	ret x\n
	udf 0
1:	adr x\n, 1f
	paciza x\n
	braaz x\n
	udf 0
1:	adr x\n, callee
	pacib x\n, sp
	blrab x\n, sp
	xpaci x\n
	show x\n, x30
	mov x\n, 3
1:	subs x\n, x\n, 1
	b.ne 1b
	mov x\n, 200 + \n
	.endr
	show_all

	// The modifier in a register, also one that the call overwrites.
	.irp n, 16, 17, 18, 27, 28, 30
	adr x0, callee
	pacia x0, x\n
	blraa x0, x\n
	adr x0, 1f
	pacib x0, x\n
	brab x0, x\n
1:	adr x\n, cell
	pacdza x\n
	ldraa x\n, [x\n]
	show x\n
	.endr
	adr x17, callee
	pacia1716
	autia1716
	blr x17
	bl signs_with_a
	xpaclri
	bl signs_with_b
	xpaclri
	show x17, x30

	// Every condition with every state of the flags, which outlast branches, calls and system calls.
	mov x1, 0
2:	msr nzcv, x1
	bl callee
	system 124 // sched_yield
	.irp condition, eq, ne, cs, cc, mi, pl, vs, vc, hi, ls, ge, lt, gt, le, al, nv
	b.\condition 1f
	add x0, x0, 1
1:	add x0, x0, x0
	.endr
	mrs x2, nzcv
	show x0, x2
	mov x2, 1 << 28
	add w1, w1, w2
	cbnz w1, 2b

	exclusives 0, 1, 2, 3
	exclusives 28, 27, 16, 17
	exclusives 16, 30, 28, 27
	exclusives 17, 18, 27, 28
	exclusives 27, 28, 18, 30

	// The zero register as a destination, and pairs of registers that are named by the first.
	adr xzr, .
	ldr xzr, literal
	prfm pldl1keep, literal
	cbnz xzr, .
	tbz xzr, 5, 1f
	udf 0
1:	adr x0, cell
	ldp x26, x27, [x0]
	casp x26, x27, x28, x29, [x0]
	caspal x28, x29, x16, x17, [x0]
	madd x28, x27, x28, x18
	ldp x27, x28, [x0], 16
	show_all

	// A call that only takes its own address, one that returns past a word, and a very long block.
	bl 1f
1:	show x30
	bl skips_a_word
	udf 0
	.rept 700
	add x28, x28, x27
	.endr
	show x28

	adr x1, stack_end
	mov x0, sp
	sub x2, x1, x0
	mov x1, x0
	mov x0, 1
	system 64 // write
	ldr x0, word_count
	cmp x0, 1
	adr x1, cell
	csel x28, x1, xzr, eq
	ldr x1, [x28]
	mov x0, 3
	system 93 // exit

callee:
	ret
skips_a_word:
	add x30, x30, 4
	ret
signs_with_a:
	paciasp
	retaa
signs_with_b:
	pacibsp
	retab
	.balign 16
literal:
	.quad 0x8877665584332211, 0x0123456789abcdef

	.data
	.balign 16
cell:	.quad 0x1111111122222222, 0x3333333344444444
word_count:
	.quad 0
	.balign 16
	.zero 16384
stack_end:
	.section .note.GNU-stack, "", @progbits
