//go:build !purego

#include "textflag.h"

// PAIR leaves two changes in change, and their sizes in size.
#define PAIR(offset, change, size) \
	MOVUPD offset(SI), size; \
	MOVUPD offset(DI), X8; \
	MOVAPD size, change; \
	SUBPD  X8, change; \
	MOVAPD change, X8; \
	ANDPD  X9, X8; \
	ANDPD  X9, size; \
	ADDPD  X8, size

// func spanLanes(after, before *float64, count int, lanes *[4][2]float64)
TEXT ·spanLanes(SB), NOSPLIT, $0-32
	MOVQ    after+0(FP), SI
	MOVQ    before+8(FP), DI
	MOVQ    count+16(FP), CX
	MOVQ    lanes+24(FP), AX
	PCMPEQL X9, X9
	PSRLQ   $1, X9 // all but the sign bit
	PAIR(0, X0, X2)
	MOVAPD  X0, X1
	XORPD   X3, X3

loop:
	PAIR(0, X4, X5)
	PAIR(16, X6, X7)
	MOVAPD X4, X8
	ADDPD  X6, X8
	ADDPD  X8, X3
	MOVAPD X4, X8
	MINPD  X6, X8
	MINPD  X8, X0
	MAXPD  X6, X4
	MAXPD  X4, X1
	MAXPD  X7, X5
	MAXPD  X5, X2
	ADDQ   $32, SI
	ADDQ   $32, DI
	SUBQ   $4, CX
	JNZ    loop
	MOVUPD X0, (AX)
	MOVUPD X1, 16(AX)
	MOVUPD X2, 32(AX)
	MOVUPD X3, 48(AX)
	RET
