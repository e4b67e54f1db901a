// A shared library of two functions, of which only `work` is exported.
	.text
	.globl work
	.type work, %function
work:	nop
	nop
	bl helper
	ret
	.size work, . - work

	.type helper, %function
helper:	nop
	ret
	.size helper, . - helper
