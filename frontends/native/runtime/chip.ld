/* Gathers the on-chip variables, each memory's in a section of its name. They lie far apart, so that a pointer
   which has left one is still known to be of it. The sections leave no gap, so all of that is mapped. */
SECTIONS {
  .tileproof.NRAM ALIGN(0x800000) (NOLOAD) : {
    tileproof_chip_start = .; . += 0x800000; *(.bss.tileproof.NRAM) . = ALIGN(0x800000) + 0x800000;
  }
  .tileproof.WRAM (NOLOAD) : { *(.bss.tileproof.WRAM) . = ALIGN(0x800000) + 0x800000; }
  .tileproof.SRAM (NOLOAD) : { *(.bss.tileproof.SRAM) . = ALIGN(0x800000) + 0x800000; tileproof_chip_end = .; }
} INSERT AFTER .bss;
