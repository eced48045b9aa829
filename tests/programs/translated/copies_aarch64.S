// Copies and fills with known lines of 64 bytes. With an argument, it also stores a memory tag.
	.arch armv8.8-a+memtag

	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm

	.macro end name
	ret
	.size \name, . - \name
	.endm

	// 17 lines to 16.
	function copy
	add x1, x19, #32
	add x0, x19, #4096
	mov x2, #1024
	cpyfp [x0]!, [x1]!, x2!
	cpyfm [x0]!, [x1]!, x2!
	cpyfe [x0]!, [x1]!, x2!
	end copy

	// The last byte of a line, the next line, and one more byte.
	function fill
	add x5, x19, #8192
	add x5, x5, #63
	mov x3, #66
	setp [x5]!, x3!, xzr
	setm [x5]!, x3!, xzr
	sete [x5]!, x3!, xzr
	end fill

	// The first of the three would be the last instruction of a full block.
	function nothing
	.rept 27
	nop
	.endr
	add x0, x19, #12288
	add x0, x0, #1
	mov x2, #0
	setp [x0]!, x2!, x1
	setm [x0]!, x2!, x1
	sete [x0]!, x2!, x1
	end nothing

	// Between lines that the first copy has left in the cache.
	function move
	add x1, x19, #4096
	orr x0, x19, #1 << 60
	mov x2, #128
	cpyp [x0]!, [x1]!, x2!
	cpym [x0]!, [x1]!, x2!
	cpye [x0]!, [x1]!, x2!
	end move

	function _start
	adrp x19, memory
	bl copy
	bl fill
	bl nothing
	bl move
	ldr x0, [sp]
	cmp x0, #1
	b.eq 1f
	stzg x19, [x19]
1:	mov x0, #0
	mov x8, #93
	svc #0
	end _start

	.bss
	.balign 4096
memory:	.zero 16384
