// A module that is loaded too far from the kernel for a branch to reach.
	.text
	.type caller, %function
caller:	bl schedule
	bl printk
	bl schedule
	ret
	.size caller, . - caller
	adrp x0, printk

	.section .plt, "ax"
	.byte 0
