/* The link fails if the image exceeds 64 KiB. There is no heap. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 64K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 4K
}
ENTRY(handle_reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : { *(.data*) } > ram
  .bss : { *(.bss*) } > ram
}
