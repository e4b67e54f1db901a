/* Linked with .text at 0x401000, so that each address is the one in its comment. */
	.macro function name
	.globl \name
	.type \name, %function
\name:	.cfi_startproc
	.endm
	.macro end name
	.cfi_endproc
	.size \name, . - \name
	.endm

	function top
	bl	mid			/* 401000 */
	b	top			/* 401004 */
	end	top

	function mid
	stp	x29, x30, [sp, -16]!	/* 401008 */
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
	mov	x29, sp			/* 40100c */
	bl	leaf			/* 401010 */
	ldp	x29, x30, [sp], 16	/* 401014 */
	.cfi_restore 29
	.cfi_restore 30
	.cfi_def_cfa_offset 0
	ret				/* 401018 */
	end	mid

	function leaf
	mov	x0, 9			/* 40101c */
1:	sub	x0, x0, 1		/* 401020 */
	add	x1, x1, x0		/* 401024 */
	add	x2, x2, x1		/* 401028 */
	cbnz	x0, 1b			/* 40102c */
	ret				/* 401030 */
	end	leaf
