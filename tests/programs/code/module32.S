// A 32-bit kernel module, whose relocations keep their addends in the instructions.
	.syntax unified
	.text
	.globl arm_entry, arm_leaf, thumb_entry, thumb_leaf
	.arm
	.type arm_entry, %function
arm_entry:
	bl arm_leaf
	.size arm_entry, . - arm_entry

	.thumb
	.type thumb_leaf, %function
thumb_leaf:
	bx lr
	.size thumb_leaf, . - thumb_leaf

	.section .text.other, "ax"
	.arm
	.type arm_leaf, %function
arm_leaf:
	nop
	bx lr
	.size arm_leaf, . - arm_leaf

	.thumb
	.type thumb_entry, %function
thumb_entry:
	nop
	bl thumb_leaf
	.size thumb_entry, . - thumb_entry
