// Stands for a kernel's entry code with KPTI. Until Linux 6.3 the way out takes the address of the
// trampoline's start; with NEWER, that of its exit.
	.text
	.globl _stext
_stext:
ret_to_user:
	msr far_el1, x29
#ifdef NEWER
	movn x29, 0, lsl 32
	movk x29, 0xff5f, lsl 16
	movk x29, 0x5000
	msr vbar_el1, x30
#else
	movn x29, 0, lsl 32
	movk x29, 0xff5f, lsl 16
	movk x29, 0x4000
	add x29, x29, 0x1, lsl 12
#endif
	br x29

	.balign 4096
tramp_vectors:
	.rept 2
	.skip 0x400
	msr tpidrro_el0, x30
	bl 1f
	b .
1:	mrs x30, ttbr1_el1
	ret
	.balign 0x800
	.endr
tramp_exit:
	nop
	eret
