//go:build !purego

#include "textflag.h"

// Bytes beyond ASCII are negative, so one signed comparison finds them with the quote and all below it.
#define MARKS(offset, to) \
	VMOVDQU   offset(SI)(BX*1), Y2; \
	VPCMPGTB  Y2, Y1, Y3;           \
	VPCMPEQB  Y2, Y0, Y2;           \
	VPOR      Y3, Y2, Y2;           \
	VPMOVMSKB Y2, to

#define START(i) TZCNTQ AX, DX; LEAL 1(BX)(DX*1), DX; MOVW DX, (2*i)(R9); BLSRQ AX, AX

// BX is the offset in the text, and R8 the count so far. Writing past the count spares branches.
TEXT ·findCellsAVX2(SB), NOSPLIT, $0-56
	MOVQ         starts_base+0(FP), DI
	MOVQ         text_base+24(FP), SI
	MOVQ         text_len+32(FP), CX
	VPBROADCASTB separator+40(FP), Y0
	MOVL         $0x23, AX
	VMOVD        AX, X1
	VPBROADCASTB X1, Y1
	XORQ         BX, BX
	XORQ         R8, R8

block:
	CMPQ    BX, CX
	JGE     done
	MARKS(0, AX)
	MARKS(32, DX)
	SHLQ    $32, DX
	ORQ     DX, AX
	LEAQ    (DI)(R8*2), R9
	POPCNTQ AX, DX
	ADDQ    DX, R8

eight:
	START(0); START(1); START(2); START(3); START(4); START(5); START(6); START(7)
	LEAQ 16(R9), R9
	JNE  eight
	ADDQ $64, BX
	JMP  block

done:
	VZEROUPPER
	MOVQ R8, ret+48(FP)
	RET
