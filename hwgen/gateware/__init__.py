"""The hardware, in Amaranth. Nothing here names a vendor primitive."""
