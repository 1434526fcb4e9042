/* Gathers the on-chip variables, each memory's in a section of its name. They lie far apart, so that a pointer
   which has left one is still known to be of it. */
SECTIONS {
  .tileproof.NRAM ALIGN(0x800000) (NOLOAD) : { tileproof_chip_start = .; . += 0x800000; *(.bss.tileproof.NRAM) }
  .tileproof.WRAM (NOLOAD) : { *(.bss.tileproof.WRAM) }
  .tileproof.SRAM (NOLOAD) : { *(.bss.tileproof.SRAM) . = ALIGN(0x800000) + 0x800000; tileproof_chip_end = .; }
} INSERT AFTER .bss;
