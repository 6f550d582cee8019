"""What puts a core on a board: the clock, the serial link, the pins and the bitstream."""
