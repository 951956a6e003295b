/* Only SQL's trigonometry calls these, and no query of picket's has any. */
sin = abort; cos = abort; tan = abort; asin = abort; acos = abort; atan = abort; atan2 = abort;

/* No exception passes through these C libraries, so their unwind tables only take room. */
SECTIONS {
  /DISCARD/ : {
    *libcrypto.a:*(.eh_frame)
    *libssl.a:*(.eh_frame)
    *libsqlite3.a:*(.eh_frame)
  }
}
INSERT BEFORE .text;
