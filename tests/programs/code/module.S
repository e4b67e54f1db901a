// A kernel module. Until it is relocated, each of the branches in `probe` leads to itself.
	.text
	.globl probe, near
	.type probe, %function
probe:	cbz x0, near
	.size probe, . - probe

	nop
	.type near, %function
near:	tbz x0, 1, far
	.size near, . - near

	.section .text.unlikely, "ax"
	.balign 64
	.type far, %function
far:	bl printk
	ret
	.size far, . - far

	.section .init.text, "ax"
	.type start, %function
start:	b probe
	.size start, . - start
