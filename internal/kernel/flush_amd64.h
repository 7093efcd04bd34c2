// Subnormal numbers are a hundred times slower on many processors, and tiny
// occupancies make them common. These need 8 bytes of frame.
#define FLUSH_SUBNORMALS \
	STMXCSR 0(SP)        \
	MOVL    0(SP), AX    \
	ORL     $0x8040, AX  \
	MOVL    AX, 4(SP)    \
	LDMXCSR 4(SP)

#define RESTORE_AND_RETURN \
	LDMXCSR 0(SP) \
	VZEROUPPER    \
	RET
