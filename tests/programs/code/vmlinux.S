// Stands for a kernel. The second instruction of `schedule` is a static key: a branch to `slow`
// once the kernel has patched it.
	.section .head.text, "ax"
	.globl _text, _stext, schedule, printk
_text:	.fill 16, 4, 0xd503201f

	.text
_stext:	nop
	.type schedule, %function
schedule:
	nop
	nop
	nop
	ret
	.size schedule, . - schedule

	.type slow, %function
slow:	ret
	.size slow, . - slow

	.type printk, %function
printk:	nop
	ret
	.size printk, . - printk
