//go:build !purego

#include "textflag.h"

// Bytes beyond ASCII are negative, so one signed comparison finds them with the quote and all below it.
#define MARK(offset) \
	MOVOU    offset(SI), X2; \
	MOVO     X1, X3;         \
	PCMPGTB  X2, X3;         \
	PCMPEQB  X0, X2;         \
	POR      X3, X2;         \
	PMOVMSKB X2, AX;         \
	MOVW     AX, (offset/8)(DI)

// func markSpecials(marks []uint64, text string, separator byte)
TEXT ·markSpecials(SB), NOSPLIT, $0-41
	MOVQ    marks_base+0(FP), DI
	MOVQ    marks_len+8(FP), CX
	MOVQ    text_base+24(FP), SI
	MOVBLZX separator+40(FP), AX
	IMULL   $0x01010101, AX
	MOVQ    AX, X0
	PSHUFD  $0, X0, X0
	MOVL    $0x23232323, AX
	MOVQ    AX, X1
	PSHUFD  $0, X1, X1

loop:
	DECQ CX
	JLT  done
	MARK(0)
	MARK(16)
	MARK(32)
	MARK(48)
	ADDQ $64, SI
	ADDQ $8, DI
	JMP  loop

done:
	RET
